#pragma once

#include <duckdb.h>

#include <string>

#include "base/error.h"

namespace freshet::engine {

// Turns DuckDB's error into ours, without the parts that speak of SQL the user never wrote. The
// kind is kCorrupt when a damaged input file may be the cause.
Error TranslateError(duckdb_error_type type, const std::string& message);

}  // namespace freshet::engine
