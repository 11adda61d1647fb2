#pragma once

#include <stop_token>
#include <string>
#include <variant>
#include <vector>

#include "base/budget.h"
#include "base/value.h"
#include "engine/database.h"
#include "engine/query.h"

namespace freshet::work {

// A SQL term over a query's columns.
struct Term {
  std::string sql;
  Type type;
};

struct OutputColumn {
  std::string name;
  Term term;  // Cast to its type, or DuckDB would silently store a large integer as a double.
  int field_id = 0;
  std::vector<int> member_ids;  // Of a nested type: each member's, then those within it.
};

// Parquet files of a table.
struct TableOutput {
  std::string folder;  // A location. The files are durable there when the unit ends.
  std::vector<OutputColumn> columns;
  std::string order_by;  // Of the rows in each file, or empty.

  // If empty, all rows are in `partition`. Else each distinct value gets its own files.
  std::vector<Term> partition_by;
  Row partition;
};

// One temporary file for later units, written even if it has no rows. Its row groups are small, so
// if the query sorts by a column, a reader of one range of that column reads little else.
struct ExchangeOutput {
  std::string folder;
};

// The rows themselves, for planning. There must be few.
struct RowsOutput {};

// Plain data: files in, SQL, files out. Running it again is harmless, since every attempt writes
// under new names and only a commit makes files count.
struct Unit {
  engine::Query query;
  std::variant<RowsOutput, ExchangeOutput, TableOutput> output;
};

struct WrittenFile : engine::CopiedFile {
  Row partition;
};

struct Outcome {
  std::vector<WrittenFile> files;
  std::vector<Row> rows;
};

// Runs the unit on this thread. `scratch` is an empty local folder of its own.
Outcome RunUnit(const Unit& unit, const Lease& lease, const std::string& scratch,
                const std::stop_token& stop);

}  // namespace freshet::work
