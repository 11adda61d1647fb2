#include "scan/few_positions.h"

#include <arrow/memory_pool.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include <exception>

#include "scan/arrow_file.h"
#include "scan/remote_reads.h"
#include "storage/input_file.h"

namespace freshet::scan {
namespace {

// They are held outside any lease.
constexpr int64_t kMostRows = 4096;
constexpr int64_t kMostBytes = 1 << 20;

bool IsColumn(const parquet::SchemaDescriptor& schema, int place, int id,
              parquet::Type::type type) {
  const parquet::ColumnDescriptor& column = *schema.Column(place);
  return column.schema_node()->field_id() == id && column.physical_type() == type &&
         column.max_definition_level() == 0;
}

bool HasPlainLayout(const parquet::SchemaDescriptor& schema) {
  return schema.num_columns() == 2 && schema.group_node()->field_count() == 2 &&
         IsColumn(schema, 0, iceberg::kDeletePathFieldId, parquet::Type::BYTE_ARRAY) &&
         IsColumn(schema, 1, iceberg::kDeletePositionFieldId, parquet::Type::INT64);
}

template <typename Stored>
bool ReadOne(parquet::ColumnReader& reader, typename Stored::c_type& value) {
  int64_t count = 0;
  static_cast<parquet::TypedColumnReader<Stored>&>(reader).ReadBatch(1, nullptr, nullptr, &value,
                                                                     &count);
  return count == 1;
}

bool ReadGroup(parquet::RowGroupReader& group, int64_t index, std::vector<PositionRun>& runs) {
  const auto paths = group.Column(0), positions = group.Column(1);
  for (int64_t row = group.metadata()->num_rows(); row > 0; --row) {
    parquet::ByteArray bytes;
    int64_t position = 0;
    if (!ReadOne<parquet::ByteArrayType>(*paths, bytes)) return false;
    if (!ReadOne<parquet::Int64Type>(*positions, position)) return false;
    const std::string_view path(bytes);
    if (runs.empty() || runs.back().file_index != index || runs.back().data_path != path) {
      runs.push_back({index, std::string(path)});
    }
    runs.back().positions.push_back(position);
  }
  return true;
}

bool ReadFile(const std::string& path, int64_t rows, int64_t index,
              std::vector<PositionRun>& runs) {
  arrow::MemoryPool* pool = arrow::system_memory_pool();
  const auto input = OpenForArrow(path, *pool);
  if (input->GetSize().ValueOrDie() > kMostBytes) return false;
  const auto file = parquet::ParquetFileReader::Open(input, parquet::ReaderProperties(pool));
  const auto footer = file->metadata();
  if (footer->num_rows() != rows || !HasPlainLayout(*footer->schema())) return false;
  for (int i = 0; i < footer->num_row_groups(); ++i) {
    const auto group = file->RowGroup(i);
    const parquet::RowGroupMetaData& size = *group->metadata();
    if (size.num_rows() < 0 || size.num_rows() > rows) return false;
    if (size.total_byte_size() > kMostBytes || !ReadGroup(*group, index, runs)) return false;
    rows -= size.num_rows();
  }
  return rows == 0;
}

}  // namespace

std::optional<std::vector<PositionRun>> ReadFewPositions(const iceberg::TableMetadata& table,
                                                         const iceberg::DeleteFiles& files) {
  int64_t rows = 0;
  std::vector<storage::ExpectedFile> expected;
  for (const iceberg::DataFilePtr& file : files) {
    if (file->format != iceberg::ParquetFormat() || file->record_count > kMostRows - rows)
      return std::nullopt;
    rows += file->record_count;
    expected.push_back(Expected(table, *file));
  }
  storage::FetchFooters(expected);
  std::vector<PositionRun> runs;
  try {
    for (int64_t i = 0; i < std::ssize(files); ++i) {
      if (!ReadFile(expected[i].location, files[i]->record_count, i, runs)) return std::nullopt;
    }
  } catch (const std::exception&) {
    return std::nullopt;
  }
  return runs;
}

}  // namespace freshet::scan
