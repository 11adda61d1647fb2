#pragma once

#include <optional>
#include <string>
#include <vector>

#include "storage/read_plan.h"

namespace freshet::engine {

// A small table that travels with a query. In SQL it is `freshet_texts(n)`, where n is an index
// into Query::tables. Its columns are VARCHAR, named t0, t1 and so on.
struct TextTable {
  size_t width = 1;
  std::vector<std::optional<std::string>> cells;  // Row by row.
};

// DuckDB SQL that stands alone: it runs the same in any new Database.
struct Query {
  std::vector<TextTable> tables;
  std::vector<std::string> setup;  // Statements to run first.
  std::string select;
  std::vector<std::string> files;    // The Parquet files read, so that a damaged one can be named.
  std::vector<std::string> sources;  // Descriptions of other inputs: see row_source.h.
  storage::ReadPlan reads;           // Of `files`.
};

// Stops DuckDB from reordering joins, so that the right side of each is the one held in memory.
inline constexpr const char* kKeepJoinOrder =
    "SET disabled_optimizers = 'join_order,build_side_probe_side'";

// `text` as a DuckDB string literal, and paths as a list that matches those files alone.
std::string Quote(const std::string& text);
std::string FileList(const std::vector<std::string>& paths);

}  // namespace freshet::engine
