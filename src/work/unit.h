#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <stop_token>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/budget.h"
#include "base/value.h"
#include "engine/notes.h"
#include "engine/query.h"
#include "iceberg/data_file.h"
#include "iceberg/schema.h"
#include "scan/text/byte_stream.h"
#include "scan/text/format.h"

namespace freshet::work {

// A SQL term over a query's columns.
struct Term {
  std::string sql;
  Type type;
};

struct OutputColumn {
  iceberg::Field field;  // How it is stored. A field with the id 0 is written without an id.
  std::string sql;       // Cast to the field's SqlType. Zoned timestamps are in UTC.
};

// Parquet files of a table.
struct TableOutput {
  // A location. The files are durable there when the unit ends, and gone if it fails.
  std::string folder;
  std::vector<OutputColumn> columns;
  std::string order_by;  // Of the rows in each file, or empty.

  // If empty, all rows are in `partition`. Else each distinct value gets its own files.
  std::vector<Term> partition_by;
  Row partition;

  std::string codec = "zstd";                      // As CheckCodec returns it.
  int64_t target_file_bytes = int64_t{512} << 20;  // A file is ended once it has about so many.
  bool keeps_order = false;                        // That of the query, without an `order_by`.
  bool writes_empty_file = false;                  // If there are no rows.

  bool IsOrdered() const { return keeps_order || !order_by.empty(); }
};

// CSV files in a local folder, in the order of the query. Without partitions there is at least one.
struct CsvOutput {
  struct Column {
    std::string name;
    std::string sql;  // A VARCHAR or a BLOB.
  };

  std::string folder;
  std::vector<Column> columns;
  std::vector<std::string> partition_by;  // VARCHAR terms.
  scan::text::CsvFormat format;
  bool has_header = false;
  scan::text::Compression compression = scan::text::Compression::kNone;
  int64_t target_file_bytes = 0;
};

// One of "uncompressed", "snappy", "lz4", "zstd" and "gzip", for a name in any case. Throws
// kInvalid.
std::string CheckCodec(const std::string& name);

// One temporary file for later units, written even if it has no rows. Its row groups are small, so
// if the query sorts by a column, a reader of one range of that column reads little else.
struct ExchangeOutput {
  std::string folder;                // The path of a TempFolder.
  std::vector<std::string> bounded;  // BIGINT columns whose extremes are wanted, if it has them.
};

// One local temporary file of scan/records/files.h, for rows of BIGINT columns. NULL becomes 0.
struct RecordOutput {
  std::string folder;  // The path of a TempFolder.
  size_t width = 0;    // How many columns there are.
  // Ascending values of the first column. No block has rows from both sides of one.
  std::vector<int64_t> bounds;
  // The rows are tallies, and those of one fingerprint that come close together are added up: see
  // scan/records/tally_table.h.
  bool adds_up = false;
};

// The rows themselves, for planning. There must be few.
struct RowsOutput {};

// Plain data: files in, SQL, files out. Running it again is harmless, since every attempt writes
// under new names and only a commit makes files count.
struct Unit {
  engine::Query query;
  std::variant<RowsOutput, ExchangeOutput, TableOutput, CsvOutput, RecordOutput> output;
};

struct WrittenFile {
  std::string path;
  int64_t rows = 0;
  int64_t bytes = 0;

  // Only for an ExchangeOutput: the columns known to be NULL throughout.
  std::set<std::string> null_columns;

  Row partition;

  // Only for a TableOutput.
  std::vector<iceberg::ColumnStats> columns;  // Of the primitive fields outside lists and maps.
  std::vector<int64_t> row_group_offsets;

  // Only for an ExchangeOutput: the least and greatest values of the `bounded` columns with any.
  std::map<std::string, std::pair<int64_t, int64_t>> bounds;
};

struct Outcome {
  std::vector<WrittenFile> files;
  std::vector<Row> rows;
  engine::Notes notes;  // Only of attempts that succeeded.
};

// For files that will never be committed. One that cannot be removed is left to the sweep.
void RemoveFiles(const std::vector<WrittenFile>& files);

// Runs the unit on this thread, and evaluates its query once. `scratch` is an empty local folder of
// its own.
Outcome RunUnit(const Unit& unit, const Lease& lease, const std::string& scratch,
                const std::stop_token& stop);

}  // namespace freshet::work
