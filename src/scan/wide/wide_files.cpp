#include "scan/wide/wide_files.h"

#include <algorithm>
#include <sstream>

#include "base/error.h"
#include "base/strings.h"
#include "iceberg/bytes.h"
#include "iceberg/damage.h"
#include "scan/formats/file_part.h"
#include "scan/projection.h"
#include "scan/small_chunks.h"
#include "scan/wide/page_pool.h"
#include "scan/wide/row_cursor.h"

// A description is words: the prefix; 1 for small chunks, else 0; the number of columns and their
// places; then for each part its file's index, its rows' range, and its path in hexadecimal.
namespace freshet::scan {
namespace {

using enum StoredKind;

constexpr int64_t kDuckRows = 2048;
constexpr int64_t kLargestDuckChunk = 8 << 20;
// The footer tells only the mean width. In a column this large, a few rows may hold nearly all.
constexpr int64_t kLargestDuckColumn = 256 << 20;

constexpr size_t kSmallChunkRows = 8;
constexpr size_t kMostPartsPerFile = 64;

bool CanBeWide(const StoredColumn& column) {
  return column.kind == kText || column.kind == kBytes || !column.children.empty();
}

bool IsWide(const RowGroupSize& group, std::span<const StoredColumn> columns,
            std::span<const size_t> wanted) {
  double bytes = 0;
  for (const size_t place : wanted) {
    const StoredColumn& column = columns[place];
    for (size_t i = column.first_leaf; i < std::min(column.end_leaf, group.leaf_bytes.size());
         ++i) {
      if (CanBeWide(column) && group.leaf_bytes[i] > kLargestDuckColumn) return true;
      bytes += static_cast<double>(group.leaf_bytes[i]);
    }
  }
  return bytes * kDuckRows / static_cast<double>(std::max(group.rows, kDuckRows)) >
         kLargestDuckChunk;
}

std::string TypeOf(const StoredColumn& column) {
  switch (column.kind) {
    case kInteger:
      return column.precision == kUnsignedLongDigits ? "DECIMAL(20,0)" : "BIGINT";
    case kFloat:
      return "FLOAT";
    case kDouble:
      return "DOUBLE";
    case kDecimal:
      return Format("DECIMAL(38,{})", std::clamp(column.scale, 0, Type::kMaxPrecision));
    case kDate:
      return "DATE";
    case kTime:
      return "TIME";
    case kTimestamp:
    case kZonedTimestamp:
    case kNanoTimestamp:
      return "TIMESTAMP";
    case kText:
      return "VARCHAR";
    case kUuid:
    case kBytes:
      return "BLOB";
    case kList:
      return TypeOf(column.children[0]) + "[]";
    case kMap:
      return Format("MAP({}, {})", TypeOf(column.children[0]), TypeOf(column.children[1]));
    case kStruct:
      return Format("STRUCT({})", Join(column.children, ", ", [&](const StoredColumn& member) {
                      return Format("m{} {}", &member - column.children.data(), TypeOf(member));
                    }));
    default:
      return "BOOLEAN";
  }
}

// Parts end with row groups, as a reader must decode one from its start.
std::string DescribeParts(const std::string& path, size_t index, RowRange range) {
  const std::vector<RowGroupSize> groups =
      iceberg::NamingFile("file", path, [&] { return ReadRowGroupSizes(path); });
  const size_t groups_per_part = groups.size() / kMostPartsPerFile + 1;
  std::string parts;
  int64_t start = 0, position = 0;
  for (size_t i = 1; i <= groups.size(); ++i) {
    position += groups[i - 1].rows;
    if (i % groups_per_part != 0 && i != groups.size()) continue;
    const int64_t begin = std::max(start, range.begin), end = std::min(position, range.end);
    if (begin < end) parts += Format(" {} {} {} {}", index, begin, end, iceberg::ToHex(path));
    start = position;
  }
  return parts;
}

struct WideScan {
  bool is_small = false;
  std::vector<size_t> columns;
  std::vector<wide::Part> parts;
};

WideScan ParseWideScan(const std::string& description) {
  std::istringstream words(description.substr(kWidePrefix.size()));
  WideScan scan;
  size_t count = 0;
  words >> scan.is_small >> count;
  scan.columns.resize(count);
  for (size_t& place : scan.columns) words >> place;
  for (wide::Part part; words >> part.file_index >> part.begin >> part.end >> part.path;) {
    part.path = iceberg::FromHex(part.path).value();
    scan.parts.push_back(part);
  }
  return scan;
}

class WideSource : public engine::RowSource {
 public:
  WideSource(WideScan scan, int64_t memory_bytes, const std::string& spill_folder)
      : pool_(scan.is_small ? memory_bytes / 8 : memory_bytes * 2 / 3, spill_folder),
        reading_{.most_rows = scan.is_small ? kSmallChunkRows : SIZE_MAX,
                 .largest_row_bytes = memory_bytes / 4,
                 .pool = pool_},
        parts_(std::move(scan.parts)) {
    reading_.columns = std::move(scan.columns);
    for (const wide::Part& part : parts_) rows_ += part.end - part.begin;
  }

  int64_t rows() const override { return rows_; }
  size_t parts() const override { return parts_.size(); }

  std::unique_ptr<engine::RowCursor> Open(size_t index) override {
    if (index + 1 == parts_.size()) pool_.StopKeepingBuffers();
    const wide::Part& part = parts_[index];
    return formats::PlacedRows(part.path, part.file_index, part.begin,
                               [&] { return wide::OpenRows(reading_, part); });
  }

 private:
  wide::PagePool pool_;
  wide::Reading reading_;
  std::vector<wide::Part> parts_;
  int64_t rows_ = 0;
};

}  // namespace

bool HasWideRows(FooterReader& file, std::span<const StoredColumn> columns,
                 std::span<const size_t> wanted) {
  if (SmallChunks::IsOn()) return true;
  if (std::ranges::none_of(wanted, [&](size_t place) { return CanBeWide(columns[place]); })) {
    return false;
  }
  return std::ranges::any_of(
      file.RowGroups(), [&](const RowGroupSize& group) { return IsWide(group, columns, wanted); });
}

std::vector<StoredColumn> AsReadWide(std::vector<StoredColumn> columns) {
  for (StoredColumn& column : columns) {
    if (column.kind == kZonedTimestamp || column.kind == kNanoTimestamp) column.kind = kTimestamp;
    if (column.kind == kUuid) column.kind = kBytes;
    column.is_unwrapped = false;
    column.children = AsReadWide(std::move(column.children));
  }
  return columns;
}

std::string ReadWideFiles(engine::Query& query, std::span<const std::string> paths,
                          std::span<const StoredColumn> columns, std::span<const size_t> wanted,
                          RowRange range) {
  std::string description = Format("{} {:d} {}", kWidePrefix, SmallChunks::IsOn(), wanted.size());
  std::string declared;
  for (const size_t place : wanted) {
    description += Format(" {}", place);
    declared += Format("{} {}, ", Projection::ColumnName(place), TypeOf(columns[place]));
  }
  for (size_t i = 0; i < paths.size(); ++i) description += DescribeParts(paths[i], i, range);
  query.sources.push_back(std::move(description));
  return Format("freshet_rows({}, NULL::STRUCT({}file_index BIGINT, file_row_number BIGINT)) t",
                query.sources.size() - 1, declared);
}

std::unique_ptr<engine::RowSource> OpenWideFiles(const std::string& description,
                                                 int64_t memory_bytes,
                                                 const std::string& spill_folder) {
  return std::make_unique<WideSource>(ParseWideScan(description), memory_bytes, spill_folder);
}

std::vector<std::string> WideFilePaths(const std::string& description) {
  std::vector<std::string> paths;
  for (wide::Part& part : ParseWideScan(description).parts) paths.push_back(std::move(part.path));
  return paths;
}

}  // namespace freshet::scan
