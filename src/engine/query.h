#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "storage/read_plan.h"

namespace freshet::engine {

// A small table that travels with a query. In SQL it is `freshet_texts(n)`, where n is an index
// into Query::tables. Its columns are VARCHAR, named t0, t1 and so on.
struct TextTable {
  size_t width = 1;
  std::vector<std::optional<std::string>> cells;  // Row by row.
};

// That a query reads the rows of some remote temporary files in which a BIGINT column is in a
// range. It is only a hint.
struct RangeRead {
  std::string column;
  int64_t first = 0, last = 0;
  std::vector<std::pair<std::string, int64_t>> files;  // With their sizes.
};

// Position delete files, whose rows are added to masks (see functions/row_masks.h) before the
// setup.
struct PositionDeletes {
  // A data file. Its position p is the row `first_id + p` of the mask.
  struct Target {
    int mask = 0;
    int64_t first_id = 0, rows = 0;
    std::string path;  // As delete files have it.
  };
  struct File {
    std::string location;
    int64_t rows = 0;
    std::vector<size_t> targets;  // The indexes of those that it applies to.
  };

  std::vector<File> files;
  std::vector<Target> targets;
};

// DuckDB SQL that stands alone: it runs the same in any new Database.
struct Query {
  struct Range {
    size_t begin = 0, end = 0;
  };
  // The `files` and `sources` that are one table's, so that a profile can name it.
  struct Origin {
    std::string table;
    Range files, sources;
  };

  std::vector<TextTable> tables;
  std::vector<std::string> setup;  // Statements to run first.
  std::string select;
  std::vector<std::string> files;    // The Parquet files read, so that a damaged one can be named.
  std::vector<std::string> sources;  // Descriptions of other inputs: see row_source.h.
  storage::ReadPlan reads;           // Of `files`.
  std::vector<RangeRead> range_reads;
  std::vector<PositionDeletes> deletes;
  std::vector<Origin> origins;
  // About how much it reads, apart from temporary files. The rows are those of tables' files.
  int64_t input_bytes = 0, input_rows = 0;
};

// Stops DuckDB from reordering joins, so that the right side of each is the one held in memory.
inline constexpr const char* kKeepJoinOrder =
    "SET disabled_optimizers = 'join_order,build_side_probe_side'";

// `text` as a DuckDB string literal, and paths as a list that matches those files alone.
std::string Quote(const std::string& text);
std::string FileList(const std::vector<std::string>& paths);

// A path as such a list has it, since DuckDB reads every local one as a glob pattern.
std::string EscapeGlob(const std::string& path);

}  // namespace freshet::engine
