#pragma once

#include <duckdb.h>

#include <span>

#include "engine/query.h"

namespace freshet::engine {

using TextTables = std::span<const TextTable>;

// Defines `freshet_texts(n)`, which reads `tables[n]` in place. So a query's constants leave
// nothing behind in DuckDB's catalog.
void RegisterTextTables(duckdb_connection connection, TextTables& tables);

}  // namespace freshet::engine
