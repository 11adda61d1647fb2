#include "table/exchange.h"

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "base/format.h"
#include "base/strings.h"
#include "iceberg/bytes.h"
#include "plan/printer.h"
#include "storage/files.h"
#include "table/regroup.h"
#include "table/wide_output.h"

namespace freshet::table {
namespace {

// Each is a file of every writer, so on a cluster regrouping makes the rest.
constexpr int64_t kMostSpreadBuckets = 16;

constexpr size_t kMostFilesPerPiece = 128;

std::string CastItem(plan::ColumnId column, Type type) {
  return Format("CAST({0} AS {1}) AS {0}, ", plan::ColumnName(column), plan::PrintType(type));
}

std::string SelectPaths(const std::vector<std::string>& paths, const char* options = "") {
  return Format("SELECT * FROM read_parquet({}, hive_partitioning = false{})",
                engine::FileList(paths), options);
}

std::string SelectWritten(std::span<const work::WrittenFile> files) {
  std::vector<std::string> paths;
  paths.reserve(files.size());
  for (const work::WrittenFile& file : files) paths.push_back(file.path);
  return SelectPaths(paths);
}

// Describes a file of the sink as one of an ExchangeOutput, which takes far less memory.
void NoteBounds(std::span<const work::Term> columns, work::WrittenFile& file) {
  file.null_columns = NullColumns(file, columns);
  for (const iceberg::ColumnStats& stats : std::exchange(file.columns, {})) {
    if (stats.field_id > std::ssize(columns) || !stats.lower_bound || !stats.upper_bound) continue;
    const auto& [name, type] = columns[stats.field_id - 1];
    if (type != kBigInt || !std::ranges::contains(ExchangeKeys(), name)) continue;
    file.bounds[name] = {iceberg::FromLittleEndian<int64_t>(*stats.lower_bound),
                         iceberg::FromLittleEndian<int64_t>(*stats.upper_bound)};
  }
}

// What the pieces of one Exchange::Pieces share.
struct FileReading {
  Exchange owner;
  std::function<work::Unit(const std::string&)> unit;
};

work::Piece PieceOfFiles(std::span<const work::WrittenFile> files,
                         const std::shared_ptr<const FileReading>& reading) {
  work::Piece piece{.unit = [=] { return reading->unit(SelectWritten(files)); }};
  if (files.size() == 1) return piece;
  piece.split = [=] {
    return std::vector{PieceOfFiles(files.first(files.size() / 2), reading),
                       PieceOfFiles(files.subspan(files.size() / 2), reading)};
  };
  return piece;
}

}  // namespace

Type SpooledType(Type type) {
  if (!type.IsNested()) return type == kLargeInt ? kVarchar : type;
  std::vector<Type> members;
  members.reserve(type.Members().size());
  for (const Member& member : type.Members()) members.push_back(SpooledType(member.type));
  return type.WithMemberTypes(members);
}

std::string ToSpooled(std::span<const plan::Column> columns) {
  return Join(columns, "",
              [](const plan::Column& c) { return CastItem(c.id, SpooledType(c.type)); });
}

std::string FromSpooled(std::span<const plan::Column> columns) {
  return Join(columns, "", [](const plan::Column& c) { return CastItem(c.id, c.type); });
}

Exchange::Exchange(const work::Executor& executor, ExchangeLayout layout)
    : folder_(std::make_shared<const work::TempFolder>(executor)),
      layout_(std::make_shared<const ExchangeLayout>(std::move(layout))),
      buckets_(std::min(layout_->buckets, executor.is_spread() ? kMostSpreadBuckets : INT64_MAX)) {}

work::Unit Exchange::Write(engine::Query query) const {
  if (!layout_->order.empty()) {
    query.select =
        Format("SELECT * FROM ({}) ORDER BY {}", query.select, Join(layout_->order, ", "));
  }
  if (layout_->wide.empty())
    return {std::move(query), work::ExchangeOutput{folder_->path(), ExchangeKeys()}};
  work::TableOutput output = WideOutput(folder_->path(), layout_->wide);
  output.keeps_order = !layout_->order.empty();
  if (buckets_ > 1) {
    const int shift = 64 - std::countr_zero(static_cast<uint64_t>(buckets_));
    output.partition_by = {{Format("hi >> {}", shift), kBigInt}};
  }
  return {std::move(query), std::move(output)};
}

void Exchange::Finish(work::Outcome outcome) {
  if (!layout_->wide.empty()) {
    for (work::WrittenFile& file : outcome.files) NoteBounds(layout_->wide, file);
  }
  files_ = outcome.files.empty() ? nullptr
                                 : std::make_shared<const ExchangeFiles>(std::move(outcome.files));
}

bool Exchange::empty() const { return !files_; }

int64_t Exchange::Rows() const { return files_ ? files_->rows() : 0; }

int64_t Exchange::Bytes() const { return files_ ? files_->bytes() : 0; }

bool Exchange::MayHave(const std::string& column) const {
  return files_ && std::ranges::any_of(files_->all(), [&](const work::WrittenFile& file) {
           return file.rows > 0 && !file.null_columns.contains(column);
         });
}

std::vector<work::Piece> Exchange::Pieces(
    const work::Executor& executor,
    const std::function<work::Unit(const std::string&)>& unit) const {
  if (empty()) return {};
  const auto reading = std::make_shared<const FileReading>(*this, unit);
  std::span<const work::WrittenFile> rest = files_->all();
  if (!executor.is_spread()) return {PieceOfFiles(rest, reading)};
  int64_t total = 0;
  for (const work::WrittenFile& file : rest) total += RowsWorth(file);
  const int64_t share = std::min(executor.rows_per_unit(), total / executor.workers() + 1);
  std::vector<work::Piece> pieces;
  while (!rest.empty()) {
    size_t count = 0;
    for (int64_t rows = 0; count < std::min(rest.size(), kMostFilesPerPiece) && rows < share;)
      rows += RowsWorth(rest[count++]);
    pieces.push_back(PieceOfFiles(rest.first(count), reading));
    rest = rest.subspan(count);
  }
  return pieces;
}

std::vector<scan::Input> Exchange::AsInputs() const {
  if (empty()) return {};
  std::vector<iceberg::ScanTask> tasks;
  for (const work::WrittenFile& file : files_->all()) {
    tasks.push_back({std::make_shared<const iceberg::DataFile>(iceberg::DataFile{
        .path = file.path, .record_count = file.rows, .size_bytes = file.bytes})});
  }
  return scan::AsInputs(std::move(tasks));
}

std::string Exchange::SelectInputs(const scan::Batch& batch) const {
  Ensure(!empty(), "an exchange that is read has a file");
  if (batch.inputs.empty()) return SelectPaths({files_->all().front().path}) + " WHERE false";
  std::vector<std::string> paths;
  paths.reserve(batch.inputs.size());
  for (const scan::Input& input : batch.inputs) paths.push_back(input.file().path);
  if (!batch.IsPartOfFile()) return SelectPaths(paths);
  const int64_t first_id = batch.first_file() << scan::kPositionBits;
  return Format("SELECT * EXCLUDE (file_row_number) FROM ({}) WHERE {}",
                SelectPaths(paths, ", file_row_number = true"),
                Slice{batch.begin - first_id, batch.end - 1 - first_id}.Holds("file_row_number"));
}

std::string Exchange::Select() const {
  Ensure(!empty(), "an exchange that is read has a file");
  return SelectWritten(files_->all());
}

std::string Exchange::Read(scan::Reader& reader, const Slice& slice, const std::string& key) const {
  Ensure(!empty(), "an exchange that is read has a file");
  return ReadFiles(reader, files_->Reaching(key, slice), key, slice);
}

std::string Exchange::SelectBatch(scan::Reader& reader, const std::string& id_column,
                                  const scan::Batch& batch) const {
  return Read(reader, IdsOf(batch), id_column);
}

std::string Exchange::ReadFiles(scan::Reader& reader, FileRefs files, const std::string& key,
                                const Slice& range) const {
  // Any file gives the columns.
  if (files.empty()) files.push_back(&files_->all().front());
  std::vector<std::string> paths;
  paths.reserve(files.size());
  for (const work::WrittenFile* file : files) paths.push_back(file->path);
  // Readers of wide rows may want just their narrow columns.
  if (storage::IsRemote(paths.front()) && layout_->wide.empty()) {
    engine::RangeRead& read = reader.query().range_reads.emplace_back(key, range.first, range.last);
    for (const work::WrittenFile* file : files) read.files.emplace_back(file->path, file->bytes);
  }
  if (key == "hi" && range == Slice()) return SelectPaths(paths);
  return Format("{} WHERE {}", SelectPaths(paths), range.Holds(key));
}

}  // namespace freshet::table
