#include "table/sink.h"

#include "base/error.h"
#include "iceberg/bounds.h"
#include "scan/reader.h"
#include "storage/files.h"

namespace freshet::table {
namespace {

using iceberg::Field;
using iceberg::FieldKind;

const std::vector<Field>& DeleteFields() {
  static const std::vector<Field> fields = {
      {.id = iceberg::kDeletePathFieldId, .name = "file_path", .type = {FieldKind::kString}},
      {.id = iceberg::kDeletePositionFieldId, .name = "pos", .type = {FieldKind::kLong}}};
  return fields;
}

void AppendMemberIds(const Field& field, std::vector<int>& ids) {
  for (const Field& child : field.type.children) {
    ids.push_back(child.id);
    AppendMemberIds(child, ids);
  }
}

iceberg::ColumnStats DescribeColumn(const Field& field, const work::WrittenFile& file) {
  iceberg::ColumnStats stats{.field_id = field.id, .value_count = file.rows};
  const auto column = file.statistics.find(field.name);
  if (column == file.statistics.end()) return stats;
  const auto get = [&](const char* key, Type type) {
    const auto text = column->second.find(key);
    return text == column->second.end() ? Value()
                                        : ParseValue(text->second, type).value_or(Value());
  };
  const auto count = [&](const char* key) -> std::optional<int64_t> {
    const Value value = get(key, kBigInt);
    return IsNull(value) ? std::nullopt : std::optional(std::get<int64_t>(value));
  };
  stats.null_count = count("null_count");
  stats.size_bytes = count("column_size_bytes");

  const Type type = iceberg::SqlType(field).value();
  if (type == kVarbinary) return stats;  // DuckDB's text for these is not the bytes.
  if (type.IsFloating()) {
    if (get("has_nan", kBoolean) != Value(false)) return stats;
    stats.nan_count = 0;
  }
  iceberg::SetBounds(stats, field.type, get("min", type), get("max", type));
  return stats;
}

}  // namespace

work::Term PartitionTerm(const iceberg::Transform& transform, const iceberg::FieldType& source,
                         const std::string& sql) {
  const Type type = iceberg::SqlType(iceberg::ResultType(transform, source)).value();
  switch (transform.kind) {
    case iceberg::TransformKind::kIdentity:
      return {sql, type};
    case iceberg::TransformKind::kYear:
      return {Format("(year({}) - 1970)", sql), type};
    case iceberg::TransformKind::kMonth:
      return {Format("((year({0}) - 1970) * 12 + month({0}) - 1)", sql), type};
    case iceberg::TransformKind::kDay:
      return {Format("CAST({} AS DATE)", sql), type};
    case iceberg::TransformKind::kHour:
      return {Format("((CAST({0} AS DATE) - DATE '1970-01-01') * 24 + hour({0}))", sql), type};
    default:
      Fail(ErrorKind::kUnsupported, "Writing through the partition transform {} is not supported",
           iceberg::TransformName(transform));
  }
}

std::vector<Type> PartitionTypes(const iceberg::TableMetadata& table) {
  std::vector<Type> types;
  for (const iceberg::PartitionField& field : table.DefaultSpec().fields) {
    types.push_back(
        PartitionTerm(field.transform, table.FindField(field.source_id)->type, "").type);
  }
  return types;
}

Sink::Sink(const iceberg::TableMetadata& table, std::span<const Field> hidden)
    : table_(table), fields_(table.CurrentSchema().fields) {
  fields_.insert(fields_.end(), hidden.begin(), hidden.end());
}

work::TableOutput Sink::Output(std::span<const Field> fields, const std::optional<Row>& partition,
                               std::vector<work::Term> partition_by) const {
  work::TableOutput output{.folder = storage::Child(table_.location, "data")};
  for (const Field& field : fields) {
    output.columns.push_back(
        {field.name, {scan::FieldName(field.id), iceberg::SqlType(field).value()}, field.id});
    AppendMemberIds(field, output.columns.back().member_ids);
  }
  if (partition) {
    output.partition = *partition;
  } else {
    output.partition_by = std::move(partition_by);
  }
  return output;
}

work::Unit Sink::WriteRows(engine::Query rows, const std::optional<Row>& partition) const {
  std::vector<work::Term> terms;
  for (const iceberg::PartitionField& field : table_.DefaultSpec().fields) {
    terms.push_back(PartitionTerm(field.transform, table_.FindField(field.source_id)->type,
                                  scan::FieldName(field.source_id)));
  }
  return {std::move(rows), Output(fields_, partition, std::move(terms))};
}

work::Unit Sink::WriteDeletes(engine::Query deletes, const std::optional<Row>& partition) const {
  std::vector<work::Term> terms;
  for (const Type type : PartitionTypes(table_))
    terms.push_back({Format("v{}", terms.size()), type});
  work::TableOutput output = Output(DeleteFields(), partition, std::move(terms));
  for (work::OutputColumn& column : output.columns) column.term.sql = column.name;
  output.order_by = "file_path, pos";
  return {std::move(deletes), std::move(output)};
}

void Sink::Describe(const work::Outcome& outcome, iceberg::FileContent content,
                    std::vector<iceberg::DataFile>& entries) const {
  const bool is_data = content == iceberg::FileContent::kData;
  for (const work::WrittenFile& file : outcome.files) {
    iceberg::DataFile entry{.content = content,
                            .path = file.path,
                            .spec_id = table_.default_spec_id,
                            .partition = file.partition,
                            .record_count = file.rows,
                            .size_bytes = file.bytes};
    for (const Field& field : is_data ? table_.CurrentSchema().fields : DeleteFields()) {
      if (!field.type.IsNested()) entry.columns.push_back(DescribeColumn(field, file));
    }
    entries.push_back(std::move(entry));
  }
}

}  // namespace freshet::table
