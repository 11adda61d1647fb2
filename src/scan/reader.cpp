#include "scan/reader.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/strings.h"
#include "engine/time_zone.h"
#include "iceberg/column_range.h"
#include "plan/printer.h"
#include "scan/sources.h"
#include "storage/files.h"

namespace freshet::scan {
namespace {

using iceberg::Field;
using iceberg::FieldKind;

// read_parquet wants at least one column. No table has this id, which is in the reserved range.
constexpr int kUnusedFieldId = 2147483448;

std::string SqlTypeOf(const Field& field) {
  return plan::PrintType(iceberg::SqlType(field).value());
}

std::string SchemaEntry(const Field& field) {
  std::string type = SqlTypeOf(field);
  if (field.type.kind == FieldKind::kTimestampTz) type = "TIMESTAMPTZ";
  if (field.type.kind == FieldKind::kUuid) type = "UUID";
  return Format("{}: {{name: '{}', type: '{}', default_value: NULL}}", field.id,
                FieldName(field.id), type);
}

std::string SelectField(const Field& field) {
  const std::string name = FieldName(field.id);
  if (field.type.kind == FieldKind::kTimestampTz)
    return Format("make_timestamp(epoch_us({}))", name);
  return field.type.kind == FieldKind::kUuid ? name + "::VARCHAR" : name;
}

std::string InZone(const std::string& utc, const std::string& zone) {
  const std::optional<int64_t> offset = engine::FixedOffset(zone);
  if (!offset) return Format("timezone({}, timezone('UTC', {}))", engine::Quote(zone), utc);
  return *offset == 0 ? utc : Format("{} + to_microseconds({})", utc, *offset);
}

// The ids of the fields that may not be read as NULL if the file lacks them, as a DuckDB list.
std::string EssentialIds(const iceberg::TableMetadata& table, std::span<const Field> fields,
                         const iceberg::DataFile& file) {
  std::vector<std::string> ids;
  for (const Field& field : fields) {
    if (field.required || !IsNull(field.initial_default) ||
        !IsNull(iceberg::IdentityValue(table, file, field.id).value_or(Value()))) {
      ids.push_back(std::to_string(field.id));
    }
  }
  return "[" + Join(ids, ",") + "]";
}

// DuckDB would read each of these faults as NULLs or as fewer rows, and report nothing.
std::string CheckFooters(const std::string& expected, const std::string& paths) {
  return Format(
      R"(SELECT count(CASE
  WHEN num_rows IS DISTINCT FROM v1 THEN freshet_fail({0}, format(
    'The file {{}} is damaged: it has {{}} rows, but its manifest says {{}}', v0, coalesce(num_rows, 0), v1))
  WHEN v2 IS NULL THEN NULL
  WHEN ids IS NULL THEN freshet_fail({1}, format(
    'The file {{}} has no field ids, and name mapping is not supported', v0))
  WHEN NOT list_has_all(ids, v2::BIGINT[]) THEN freshet_fail({1}, format(
    'The file {{}} lacks one of the fields with ids {{}}. Reading a required column, a default value '
    || 'or a partition value in place of a missing column is not supported', v0, v2)) END)
FROM ({2})
LEFT JOIN (SELECT file_name, num_rows FROM parquet_file_metadata({3})) m ON m.file_name = v0
LEFT JOIN (SELECT file_name, list(field_id) AS ids FROM parquet_schema({3})
           WHERE field_id >= 0 AND type IS NOT NULL GROUP BY file_name) s ON s.file_name = v0)",
      static_cast<int>(ErrorKind::kCorrupt), static_cast<int>(ErrorKind::kUnsupported), expected,
      paths);
}

std::string ToHex(const std::string& bytes) {
  return Join(bytes, "", [](char byte) { return Format("{:02x}", static_cast<uint8_t>(byte)); });
}

}  // namespace

std::string FieldName(int field_id) { return Format("f{}", field_id); }

std::string Reader::Open(std::span<const iceberg::DataFilePtr> files,
                         std::span<const std::string> ids) {
  std::vector<std::string> paths;
  std::vector<Row> expected;
  for (size_t i = 0; i < files.size(); ++i) {
    const std::string& path = paths.emplace_back(storage::LocalPath(files[i]->path));
    if (!storage::Exists(path)) {
      Fail(ErrorKind::kMissingFile, "The file {} is missing, though its table still lists it",
           path);
    }
    expected.push_back({path, files[i]->record_count, ids.empty() ? Value() : ids[i]});
    query_.files.push_back(path);
  }
  std::string list = engine::FileList(paths);
  AddSetup(CheckFooters(Constants({{kVarchar, kBigInt, kVarchar}}, expected), list));
  return list;
}

std::string Reader::ReadDeletes(const iceberg::DeleteFiles& deletes) {
  return Format(
      "SELECT file_path, pos, file_index FROM read_parquet({}, hive_partitioning = false)",
      Open(deletes, {}));
}

std::string Reader::Liveness(const Batch& batch, Side side) {
  std::vector<std::string> present;
  std::vector<Row> targets;
  std::map<std::pair<std::string, int64_t>, iceberg::DataFilePtr> distinct;
  for (const Input& input : batch.inputs) {
    const std::optional<iceberg::DeleteFiles>& deletes = input.change.*side;
    const int64_t first_id = (batch.first_file() + std::ssize(present)) << kPositionBits;
    present.emplace_back(deletes ? "true" : "false");
    if (!deletes || deletes->empty()) continue;
    const iceberg::DataFile& file = input.file();
    targets.push_back({file.path, first_id, file.sequence_number, file.record_count});
    for (const auto& each : *deletes) distinct[{each->path, each->sequence_number}] = each;
  }
  std::string condition = std::ranges::count(present, present.front()) == std::ssize(present)
                              ? present.front()
                              : Format("[{}][file_index::BIGINT + 1]", Join(present, ","));
  if (targets.empty()) return condition;

  iceberg::DeleteFiles deletes;
  for (const auto& [key, file] : distinct) deletes.push_back(file);
  const std::string rows = ReadDeletes(deletes);
  const std::string files = Constants({{kVarchar, kBigInt, kBigInt, kBigInt}}, targets);
  const std::string sequence_numbers =
      Join(deletes, ",", [](const auto& file) { return std::to_string(file->sequence_number); });
  AddSetup(
      Format("SELECT count(freshet_mark({}, v1 + pos)) FROM ({}) JOIN ({}) ON file_path = v0 "
             "WHERE pos >= 0 AND pos < v3 AND v2 <= [{}][file_index::BIGINT + 1]",
             ++masks_, rows, files, sequence_numbers));
  return Format("({} AND NOT freshet_marked({}, row_id))", condition, masks_);
}

std::string Reader::Read(const iceberg::TableMetadata& table, std::span<const Field> fields,
                         const Batch& batch) {
  std::string columns;
  for (const Field& field : fields) {
    columns += Format("{} AS {}, ",
                      batch.inputs.empty() ? "NULL::" + SqlTypeOf(field) : SelectField(field),
                      FieldName(field.id));
  }
  if (batch.inputs.empty()) {
    return Format("SELECT {}0::BIGINT AS row_id, 0::BIGINT AS weight WHERE false", columns);
  }

  std::vector<iceberg::DataFilePtr> files;
  std::vector<std::string> essential_ids;
  for (const Input& input : batch.inputs) {
    files.push_back(input.change.file);
    essential_ids.push_back(EssentialIds(table, fields, input.file()));
  }
  const int64_t first_id = batch.first_file() << kPositionBits;
  const std::string rows = Format(
      "SELECT *, file_index, {} + file_index::BIGINT * {} + file_row_number AS row_id "
      "FROM read_parquet({}, hive_partitioning = false, schema = MAP {{{}}}){}",
      first_id, int64_t{1} << kPositionBits, Open(files, essential_ids),
      fields.empty() ? SchemaEntry({.id = kUnusedFieldId}) : Join(fields, ", ", SchemaEntry),
      batch.IsPartOfFile() ? Format(" WHERE file_row_number >= {} AND file_row_number < {}",
                                    batch.begin - first_id, batch.end - first_id)
                           : "");
  const std::string after = Liveness(batch, &iceberg::FileChange::after);
  if (batch.OnlyAdds()) {
    return Format("SELECT {}row_id, 1::BIGINT AS weight FROM ({}) WHERE {}", columns, rows, after);
  }
  return Format("SELECT {}row_id, {}::BIGINT - {}::BIGINT AS weight FROM ({}) WHERE weight <> 0",
                columns, after, Liveness(batch, &iceberg::FileChange::before), rows);
}

std::string Reader::ReadScan(const plan::Node& scan, const Batch& batch) {
  const plan::Scan& op = *scan.As<plan::Scan>();
  const auto& source = dynamic_cast<const IcebergSource&>(*op.source);
  std::vector<Field> fields;
  std::string columns;
  for (size_t i = 0; i < op.source_columns.size(); ++i) {
    const Field& field = fields.emplace_back(source.fields[op.source_columns[i]]);
    const std::string name = FieldName(field.id);
    columns +=
        Format("{} AS {}, ",
               field.type.kind == FieldKind::kTimestampTz ? InZone(name, source.time_zone) : name,
               plan::ColumnName(scan.columns[i].id));
  }
  return Format("SELECT {}row_id, weight FROM ({})", columns,
                Read(*source.table->metadata, fields, batch));
}

std::string Reader::Constants(std::span<const Type> types, std::span<const Row> rows) {
  engine::TextTable& table = query_.tables.emplace_back(Format("constants{}", query_.tables.size()),
                                                        std::max<size_t>(types.size(), 1));
  for (const Row& row : rows) {
    if (types.empty()) table.cells.emplace_back();
    for (size_t i = 0; i < types.size(); ++i) {
      std::optional<std::string>& cell = table.cells.emplace_back();
      if (!IsNull(row[i])) cell = FormatValue(row[i], types[i]);
      if (cell && types[i] == kVarbinary) cell = ToHex(*cell);
    }
  }
  std::vector<std::string> columns;
  columns.reserve(types.size());
  for (size_t i = 0; i < types.size(); ++i) {
    columns.push_back(types[i] == kVarbinary
                          ? Format("unhex(t{0}) AS v{0}", i)
                          : Format("t{0}::{1} AS v{0}", i, plan::PrintType(types[i])));
  }
  return Format("SELECT {} FROM {}", types.empty() ? "1" : Join(columns, ", "), table.name);
}

engine::Query Reader::Finish(std::string select) {
  query_.select = std::move(select);
  return std::move(query_);
}

}  // namespace freshet::scan
