#pragma once

#include "cli/options.h"

namespace freshet::cli {

// `freshet serve`. Returns after SIGINT or SIGTERM. Throws if the server cannot start.
void Serve(const Options& options);

}  // namespace freshet::cli
