#pragma once

#include "cli/options.h"

namespace freshet::cli {

// `freshet sql`. Returns the exit status. Throws if it cannot start.
int RunSql(const Options& options);

}  // namespace freshet::cli
