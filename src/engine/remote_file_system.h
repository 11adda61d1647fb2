#pragma once

#include <duckdb.h>

#include "engine/functions/functions.h"

namespace freshet::engine {

// Lets DuckDB read s3:// paths through storage/input_file.h, so with Freshet's credentials, retries
// and caches. Such a path is never a pattern. Errors reach `state` with their kind.
void RegisterRemoteFileSystem(duckdb_database database, FunctionState& state);

}  // namespace freshet::engine
