#include "table/sink.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/strings.h"
#include "iceberg/table_properties.h"
#include "plan/printer.h"
#include "scan/terms.h"

namespace freshet::table {
namespace {

using iceberg::Field;
using iceberg::FieldKind;
using iceberg::TransformKind;

const std::vector<Field>& DeleteFields() {
  static const std::vector<Field> fields = {{.id = iceberg::kDeletePathFieldId,
                                             .name = "file_path",
                                             .type = {FieldKind::kString},
                                             .required = true},
                                            {.id = iceberg::kDeletePositionFieldId,
                                             .name = "pos",
                                             .type = {FieldKind::kLong},
                                             .required = true}};
  return fields;
}

// A time as microseconds, and a uuid in its usual form. The sink rejects what gives NULL here.
std::string Canonical(const iceberg::FieldType& type, const std::string& sql) {
  if (type.kind == FieldKind::kTime) {
    return Format("epoch_us(DATE '1970-01-01' + TRY_CAST({} AS TIME))", sql);
  }
  if (type.kind != FieldKind::kUuid) return sql;
  return Format("TRY_CAST(replace({}, '-', '') AS UUID)::VARCHAR", sql);
}

std::string Bucket(int count, const iceberg::FieldType& source, const std::string& sql) {
  const std::string value =
      Format("CAST({} AS {})", Canonical(source, sql),
             source.kind == FieldKind::kTime ? "BIGINT"
                                             : plan::PrintType(iceberg::SqlType(source).value()));
  return Format(
      "freshet_bucket({}, {})", count,
      source.kind == FieldKind::kUuid ? Format("unhex(replace({}, '-', ''))", value) : value);
}

std::string Truncate(int width, const iceberg::FieldType& source, const std::string& sql) {
  if (source.kind == FieldKind::kString) return Format("left({}, {})", sql, width);
  if (source.kind == FieldKind::kBinary) return Format("array_slice({}, 1, {})", sql, width);
  const bool is_decimal = source.kind == FieldKind::kDecimal;
  const Type wide = is_decimal ? Type::Decimal(Type::kMaxPrecision, source.scale) : kBigInt;
  return Format(
      "({0} - ({0} % {1} + {1}) % {1})", Format("CAST({} AS {})", sql, plan::PrintType(wide)),
      plan::PrintLiteral(is_decimal ? Value(Int128{width}) : Value(int64_t{width}), wide));
}

// The term for a field that is among `fields` or within their structs, or nothing.
std::optional<std::string> FindTerm(std::span<const Field> fields, int id,
                                    const std::string& parent) {
  for (size_t i = 0; i < fields.size(); ++i) {
    std::string term = parent.empty() ? scan::FieldName(fields[i].id)
                                      : Format("struct_extract_at({}, {})", parent, i + 1);
    if (fields[i].id == id) return term;
    if (fields[i].type.kind != FieldKind::kStruct) continue;
    if (auto found = FindTerm(fields[i].type.children, id, term)) return found;
  }
  return std::nullopt;
}

// A field that is void may have outlived every schema with its source.
iceberg::FieldType SourceType(const iceberg::TableMetadata& table,
                              const iceberg::PartitionField& field) {
  const Field* source = table.FindField(field.source_id);
  return source != nullptr ? source->type : iceberg::FieldType{FieldKind::kInt};
}

std::string TableCodec(const iceberg::TableMetadata& table) {
  const std::string codec = ToLower(iceberg::Property(table, "write.parquet.compression-codec"));
  if (codec.empty()) return "zstd";
  return codec == "none" ? "uncompressed" : codec == "lz4_raw" ? "lz4" : codec;
}

void ReadTargetSize(const iceberg::TableMetadata& table, work::TableOutput& output) {
  constexpr const char* kName = "write.target-file-size-bytes";
  const std::string text = iceberg::Property(table, kName);
  if (text.empty()) return;
  output.target_file_bytes = ParseInteger(Trim(text)).value_or(0);
  if (output.target_file_bytes <= 0) {
    Fail(ErrorKind::kInvalid, "The table's {} is '{}', not a positive number", kName, text);
  }
}

}  // namespace

work::Term PartitionTerm(const iceberg::Transform& transform, const iceberg::FieldType& source,
                         const std::string& sql) {
  if (!iceberg::CanTransform(transform, source)) {
    Fail(ErrorKind::kUnsupported,
         "Writing through the partition transform {} of the type {} is not supported",
         iceberg::TransformName(transform), iceberg::FieldTypeName(source));
  }
  const iceberg::FieldType result = iceberg::ResultType(transform, source);
  const Type type = result.kind == FieldKind::kTime ? kBigInt : iceberg::SqlType(result).value();
  switch (transform.kind) {
    case TransformKind::kIdentity:
      return {Canonical(source, sql), type};
    case TransformKind::kBucket:
      return {Bucket(transform.argument, source, sql), type};
    case TransformKind::kTruncate:
      return {Truncate(transform.argument, source, sql), type};
    case TransformKind::kYear:
      return {Format("(year({}) - 1970)", sql), type};
    case TransformKind::kMonth:
      return {Format("((year({0}) - 1970) * 12 + month({0}) - 1)", sql), type};
    case TransformKind::kDay:
      return {Format("CAST({} AS DATE)", sql), type};
    case TransformKind::kHour:
      return {Format("((CAST({0} AS DATE) - DATE '1970-01-01') * 24 + hour({0}))", sql), type};
    default:
      return {plan::PrintLiteral({}, type), type};
  }
}

std::vector<Type> PartitionTypes(const iceberg::TableMetadata& table) {
  std::vector<Type> types;
  for (const iceberg::PartitionField& field : table.DefaultSpec().fields) {
    types.push_back(PartitionTerm(field.transform, SourceType(table, field), "").type);
  }
  return types;
}

std::string RowHash(std::span<const Field> fields) {
  const auto term = [](const Field& field) {
    return Format("CAST({} AS {})", scan::FieldName(field.id),
                  plan::PrintType(iceberg::SqlType(field).value()));
  };
  return Format("struct_extract(freshet_fingerprint(0::BIGINT, {}), 'lo')",
                Join(fields, ", ", term));
}

Sink::Sink(const iceberg::TableMetadata& table, std::span<const Field> hidden, std::string codec)
    : table_(table), fields_(table.CurrentSchema().fields), codec_(std::move(codec)) {
  for (const Field& field : hidden) {
    if (field.name == kRowHashName) {
      row_hash_ = field;
    } else {
      fields_.push_back(field);
    }
  }
  if (codec_.empty() || EqualsIgnoreCase(codec_, "default")) codec_ = TableCodec(table);
}

work::TableOutput Sink::Output(std::span<const Field> fields, const std::optional<Row>& partition,
                               std::vector<work::Term> partition_by) const {
  work::TableOutput output{.folder = iceberg::DataFolder(table_),
                           .codec = work::CheckCodec(codec_)};
  ReadTargetSize(table_, output);
  for (const Field& field : fields) {
    if (!iceberg::SqlType(field)) {
      Fail(ErrorKind::kUnsupported, "Writing the column {} of the type {} is not supported",
           field.name, iceberg::FieldTypeName(field.type));
    }
    output.columns.push_back({field, scan::FieldName(field.id)});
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
    const std::optional<std::string> source = FindTerm(fields_, field.source_id, "");
    if (!source && field.transform.kind != TransformKind::kVoid) {
      Fail(ErrorKind::kUnsupported, "Cannot write the partition field {}: its column is gone",
           field.name);
    }
    terms.push_back(PartitionTerm(field.transform, SourceType(table_, field), source.value_or("")));
  }
  work::TableOutput output = Output(fields_, partition, std::move(terms));
  if (row_hash_) output.columns.push_back({*row_hash_, RowHash(fields_)});
  return {std::move(rows), std::move(output)};
}

work::Unit Sink::WriteDeletes(engine::Query deletes, const std::optional<Row>& partition) const {
  std::vector<work::Term> terms;
  for (const Type type : PartitionTypes(table_)) {
    terms.push_back({Format("v{}", terms.size()), type});
  }
  work::TableOutput output = Output(DeleteFields(), partition, std::move(terms));
  for (work::OutputColumn& column : output.columns) column.sql = column.field.name;
  output.order_by = "file_path, pos";
  return {std::move(deletes), std::move(output)};
}

void Sink::Describe(work::Outcome outcome, iceberg::FileContent content,
                    std::vector<iceberg::DataFile>& entries) const {
  const auto is_hidden = [&](const iceberg::ColumnStats& column) {
    return table_.CurrentSchema().FindField(column.field_id) == nullptr;
  };
  for (work::WrittenFile& file : outcome.files) {
    iceberg::DataFile entry{.content = content,
                            .path = std::move(file.path),
                            .spec_id = table_.default_spec_id,
                            .partition = file.partition,
                            .record_count = file.rows,
                            .size_bytes = file.bytes,
                            .columns = std::move(file.columns),
                            .split_offsets = std::move(file.row_group_offsets)};
    if (content == iceberg::FileContent::kData) std::erase_if(entry.columns, is_hidden);
    entries.push_back(std::move(entry));
  }
}

}  // namespace freshet::table
