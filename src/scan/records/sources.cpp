#include "scan/records/sources.h"

#include <sstream>

#include "base/error.h"
#include "base/strings.h"
#include "engine/column_writer.h"
#include "iceberg/bytes.h"
#include "scan/records/readers.h"
#include "scan/records/tally_table.h"

// A description is words: the prefix, the kind, the numbers of a Reading, and its paths in
// hexadecimal.
namespace freshet::scan::records {
namespace {

enum class Kind : char { kRecords = 'r', kTotals = 't', kKeyFilter = 'f', kRowsById = 'i' };

// Gives the source's number.
size_t AddSource(engine::Query& query, Kind kind, const Reading& reading) {
  query.sources.push_back(Format(
      "{}{} {} {} {} {} {} {}", kDescriptionPrefix, static_cast<char>(kind), reading.width,
      reading.range.first, reading.range.last, reading.changed_files, reading.first_column,
      Join(reading.paths, " ", [](const std::string& path) { return iceberg::ToHex(path); })));
  return query.sources.size() - 1;
}

std::pair<Kind, Reading> ParseReading(const std::string& description) {
  std::istringstream words(description.substr(kDescriptionPrefix.size()));
  char kind = 0;
  Reading reading;
  words >> kind >> reading.width >> reading.range.first >> reading.range.last >>
      reading.changed_files >> reading.first_column;
  for (std::string path; words >> path;) reading.paths.push_back(iceberg::FromHex(path).value());
  return {static_cast<Kind>(kind), std::move(reading)};
}

std::string SelectSource(size_t source, Names columns) {
  return Format("SELECT * FROM freshet_rows({}, NULL::STRUCT({}))", source,
                Join(columns, ", ", [](const std::string& name) { return name + " BIGINT"; }));
}

// DuckDB selects by a comparison without a branch for each row, but not by a plain BOOLEAN.
std::string Holds(size_t source, const std::string& key) {
  return Format("freshet_holds({}, {}) = true", source, key);
}

class RecordCursor final : public engine::RowCursor {
 public:
  RecordCursor(const Reading& reading, std::span<const Block> blocks)
      : files_(reading.paths), blocks_(blocks) {}

  size_t Read(std::span<engine::ColumnWriter> columns, size_t capacity) override {
    const size_t width = columns.size();
    size_t rows = 0;
    for (; !blocks_.empty() && rows + blocks_[0].records <= capacity;
         blocks_ = blocks_.subspan(1)) {
      const std::span<const int64_t> records = files_.Read(blocks_[0], {}, width);
      for (size_t column = 0; column < width; ++column) {
        int64_t* value = columns[column].BigInts() + rows;
        for (size_t at = column; at < records.size(); at += width) *value++ = records[at];
      }
      rows += blocks_[0].records;
    }
    Ensure(rows > 0 || blocks_.empty(), "a block fits in a chunk");
    return rows;
  }

 private:
  FileReader files_;
  std::span<const Block> blocks_;
};

class Records final : public engine::RowSource {
 public:
  explicit Records(Reading reading)
      : reading_(std::move(reading)), blocks_(FileReader(reading_.paths).Blocks({})) {}

  int64_t rows() const override { return CountRecords(blocks_); }
  size_t parts() const override { return 1; }
  std::unique_ptr<engine::RowCursor> Open(size_t /*part*/) override {
    return std::make_unique<RecordCursor>(reading_, blocks_);
  }

 private:
  const Reading reading_;
  const std::vector<Block> blocks_;
};

}  // namespace

std::string SelectRecords(engine::Query& query, Paths paths, Names columns) {
  const Reading reading{.width = columns.size(), .paths = {std::from_range, paths}};
  return SelectSource(AddSource(query, Kind::kRecords, reading), columns);
}

std::string SelectTotals(engine::Query& query, Paths changes, Paths stored, const KeyRange& range,
                         Names counters) {
  Reading reading{.width = kTallyCounters + counters.size(),
                  .range = range,
                  .paths = {std::from_range, changes},
                  .changed_files = changes.size()};
  reading.paths.append_range(stored);
  std::vector<std::string> columns = {"row_id", "stored_id", "hi", "lo"};
  columns.append_range(counters);
  return SelectSource(AddSource(query, Kind::kTotals, reading), columns);
}

std::string MayBeKey(engine::Query& query, Paths paths, const std::string& term) {
  const Reading reading{.width = 1, .paths = {std::from_range, paths}};
  return Holds(AddSource(query, Kind::kKeyFilter, reading), term);
}

std::string JoinByRowId(engine::Query& query, const std::string& rows, Paths paths,
                        const KeyRange& range, size_t first_column, Names columns) {
  const size_t source = AddSource(query, Kind::kRowsById,
                                  {.width = first_column + columns.size(),
                                   .range = range,
                                   .paths = {std::from_range, paths},
                                   .first_column = first_column});
  std::string fields;
  for (size_t i = 0; i < columns.size(); ++i) {
    fields += Format(", freshet_field({}, {}, row_id) AS {}", source, i, columns[i]);
  }
  return Format("SELECT *{} FROM ({}) WHERE {}", fields, rows, Holds(source, "row_id"));
}

int64_t BytesPerJoinedRow(size_t columns) {
  return static_cast<int64_t>((columns + 1) * sizeof(int64_t) + sizeof(uint32_t));
}

std::unique_ptr<engine::RowSource> OpenRecords(const std::string& description,
                                               int64_t memory_bytes) {
  auto [kind, reading] = ParseReading(description);
  if (kind == Kind::kTotals) return OpenTotals(std::move(reading), memory_bytes);
  if (kind == Kind::kKeyFilter) return OpenKeyFilter(reading, memory_bytes);
  if (kind == Kind::kRowsById) return OpenRowsById(reading, memory_bytes);
  return std::make_unique<Records>(std::move(reading));
}

std::vector<std::string> PathsOfRecords(const std::string& description) {
  return ParseReading(description).second.paths;
}

}  // namespace freshet::scan::records
