#include "scan/position_file.h"

#include <arrow/memory_pool.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/ceiling.h"
#include "base/error.h"
#include "iceberg/damage.h"
#include "iceberg/data_file.h"
#include "scan/arrow_file.h"
#include "scan/formats/file_part.h"
#include "scan/parquet_footer.h"

namespace freshet::scan {
namespace {

// A file's positions are held all at once, at up to two bytes each, and so is a column chunk.
constexpr int64_t kMostPlainPositions = 16'000'000;
constexpr int64_t kLargestPositionChunk = 32 << 20;

constexpr int64_t kPositionsAtOnce = 4096;
// Far more than one takes, unless each is alone in its data file.
constexpr int64_t kRoomPerPosition = 64;

bool HasPositionColumns(std::span<const StoredColumn> columns) {
  constexpr int kLongDigits = 19;
  return columns.size() >= 2 && columns[0].id == iceberg::kDeletePathFieldId &&
         columns[0].kind == StoredKind::kText && columns[1].id == iceberg::kDeletePositionFieldId &&
         columns[1].kind == StoredKind::kInteger && columns[1].precision == kLongDigits;
}

// One column of a row group, in which no value may be NULL.
template <typename Stored>
class PositionColumn {
 public:
  using Item = Stored::c_type;

  PositionColumn(parquet::RowGroupReader& group, int place) : reader_(group.Column(place)) {
    if (reader_->type() != Stored::type_num || reader_->descr()->max_repetition_level() > 0) {
      Fail(ErrorKind::kCorrupt, "its columns are not those of position deletes");
    }
  }

  // At least one value, and at most `most`. They last until the next call.
  std::span<const Item> Next(int64_t most) {
    int64_t values = 0;
    const int64_t rows = static_cast<parquet::TypedColumnReader<Stored>&>(*reader_).ReadBatch(
        std::min(most, kPositionsAtOnce), levels_.data(), nullptr, items_.data(), &values);
    if (rows == 0) Fail(ErrorKind::kCorrupt, "it ends too early");
    if (values < rows) Fail(ErrorKind::kCorrupt, "its column {} is NULL", reader_->descr()->name());
    return std::span(items_).first(values);
  }

 private:
  const std::shared_ptr<parquet::ColumnReader> reader_;
  std::vector<int16_t> levels_ = std::vector<int16_t>(kPositionsAtOnce);
  std::vector<Item> items_ = std::vector<Item>(kPositionsAtOnce);
};

// How many of the first paths are equal. Those from a dictionary share their bytes.
int64_t CountEqualPaths(std::span<const parquet::ByteArray> paths) {
  const parquet::ByteArray first = paths.front();
  const auto differs = [first](const parquet::ByteArray& path) {
    return (path.ptr != first.ptr || path.len != first.len) && path != first;
  };
  return std::ranges::find_if(paths, differs) - paths.begin();
}

// A negative position becomes one beyond every file's rows.
void AddPositions(PositionColumn<parquet::Int64Type>& column, int64_t count, engine::RowSet& set) {
  while (count > 0) {
    const std::span<const int64_t> positions = column.Next(count);
    set.Add({reinterpret_cast<const uint64_t*>(positions.data()), positions.size()});
    count -= std::ssize(positions);
  }
}

void ReadPositionGroup(parquet::RowGroupReader& group, PositionsByFile& found) {
  PositionColumn<parquet::ByteArrayType> path_column(group, 0);
  PositionColumn<parquet::Int64Type> position_column(group, 1);
  for (int64_t left = group.metadata()->num_rows(); left > 0;) {
    std::span<const parquet::ByteArray> paths = path_column.Next(left);
    left -= std::ssize(paths);
    if (!HasRoomFor(std::ssize(paths) * kRoomPerPosition)) {
      Fail(ErrorKind::kOutOfMemory, "Out of memory: the deleted rows' positions do not fit");
    }
    while (!paths.empty()) {
      const std::string_view path(paths.front());
      auto entry = found.find(path);
      if (entry == found.end()) entry = found.try_emplace(std::string(path)).first;
      const int64_t count = CountEqualPaths(paths);
      AddPositions(position_column, count, entry->second);
      paths = paths.subspan(count);
    }
  }
}

PositionsByFile ReadPositionGroups(const std::string& location, int64_t rows) {
  arrow::MemoryPool* pool = arrow::system_memory_pool();
  const auto file = parquet::ParquetFileReader::Open(OpenForArrow(location, *pool),
                                                     parquet::ReaderProperties(pool));
  if (const int64_t stored = file->metadata()->num_rows(); stored != rows) {
    formats::FailRowCount(stored, rows);
  }
  PositionsByFile found;
  for (int i = 0; i < file->metadata()->num_row_groups(); ++i) {
    const auto group = file->RowGroup(i);
    if (group->metadata()->num_rows() > 0) ReadPositionGroup(*group, found);
  }
  for (auto& [path, positions] : found) positions.Shrink();
  return found;
}

}  // namespace

bool IsPlainPositionFile(const std::string& location, int64_t rows) {
  if (rows > kMostPlainPositions) return false;
  try {
    FooterReader file(location);
    const ParquetFooter footer = file.Footer();
    const auto is_small = [](const RowGroupSize& group) {
      return group.leaf_bytes.size() >= 2 &&
             std::max(group.leaf_bytes[0], group.leaf_bytes[1]) <= kLargestPositionChunk;
    };
    return footer.rows == rows && HasPositionColumns(ParseParquetSchema(footer.schema)) &&
           std::ranges::all_of(file.RowGroups(), is_small);
  } catch (const Error& error) {
    constexpr std::array kOfTheFile = {ErrorKind::kCorrupt, ErrorKind::kUnsupported,
                                       ErrorKind::kMissingFile};
    if (!std::ranges::contains(kOfTheFile, error.kind())) throw;
    return false;
  }
}

PositionsByFile ReadPositionFile(const std::string& location, int64_t rows) {
  return iceberg::NamingFile("file", location, [&] {
    try {
      return ReadPositionGroups(location, rows);
    } catch (const parquet::ParquetException& error) {
      Fail(ErrorKind::kCorrupt, "{}", error.what());
    }
  });
}

}  // namespace freshet::scan
