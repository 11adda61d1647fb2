#pragma once

#include "cli/options.h"

namespace freshet::cli {

// `freshet serve`. Returns after SIGINT or SIGTERM. Throws if the server cannot start, or if a
// standby has taken over from it.
void Serve(Options options);

}  // namespace freshet::cli
