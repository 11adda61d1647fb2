// The metadata tables that read a snapshot's manifests.

#include <algorithm>
#include <array>
#include <map>

#include "base/stop.h"
#include "base/strings.h"
#include "engine/time_zone.h"
#include "iceberg/bounds.h"
#include "iceberg/bytes.h"
#include "iceberg/manifest_reader.h"
#include "statements/metadata_tables.h"
#include "statements/nested_values.h"
#include "statements/snapshot_choice.h"

namespace freshet::statements {
namespace {

using iceberg::ColumnStats;
using iceberg::DataFile;
using iceberg::FieldKind;
using iceberg::FieldType;
using Entries = std::vector<std::pair<std::string, std::string>>;

void VisitFiles(const Inspection& inspection, const iceberg::StatsSelection& stats,
                const std::function<void(iceberg::ManifestEntry&)>& visit) {
  const iceberg::ManifestSet state = iceberg::LoadManifests(inspection.table, inspection.snapshot);
  for (const iceberg::ManifestFile& manifest : state.manifests) {
    ThrowIfStopped(inspection.stop);
    iceberg::ReadLiveEntries(inspection.table, manifest, state.LocationOf(manifest), stats, visit);
  }
}

// The type that Text spells a value as.
Type ShownType(const std::optional<FieldType>& type) {
  const std::optional<Type> shown = type ? iceberg::SqlType(*type) : std::nullopt;
  return !shown || *shown == kVarbinary || *shown == kNullType ? kVarchar : *shown;
}

// Binary values are in hexadecimal.
Value Text(const Inspection& inspection, Value value, const FieldType& type) {
  const std::optional<Type> shown = iceberg::SqlType(type);
  if (IsNull(value) || !shown) return {};
  if (*shown == kVarbinary) return iceberg::ToHex(std::get<std::string>(value));
  if (*shown == kBoolean) return std::get<bool>(value) ? "true" : "false";
  if (type.kind == FieldKind::kTimestampTz || type.kind == FieldKind::kTimestampTzNs) {
    value = engine::ToLocalTime(std::get<int64_t>(value), inspection.time_zone);
  }
  return FormatValue(iceberg::SqlValue(value, type), *shown);
}

Value BoundText(const Inspection& inspection, const std::optional<std::string>& bound,
                const std::optional<FieldType>& type) {
  if (!bound || !type || type->IsNested()) return {};
  return Text(inspection, iceberg::DecodeBound(*type, *bound).value_or(Value()), *type);
}

std::optional<FieldType> TypeOf(const iceberg::TableMetadata& table, int field_id) {
  if (field_id == iceberg::kDeletePathFieldId) return FieldType{FieldKind::kString};
  if (field_id == iceberg::kDeletePositionFieldId) return FieldType{FieldKind::kLong};
  const iceberg::Field* field = table.FindField(field_id);
  return field ? std::optional(field->type) : std::nullopt;
}

std::optional<FieldType> TypeOf(const iceberg::TableMetadata& table,
                                const iceberg::PartitionField& field) {
  const std::optional<FieldType> source = TypeOf(table, field.source_id);
  if (!source || field.transform.kind == iceberg::TransformKind::kUnknown) return std::nullopt;
  return iceberg::ResultType(field.transform, *source);
}

Value Counts(const DataFile& file, std::optional<int64_t> ColumnStats::* count) {
  Entries entries;
  for (const ColumnStats& stats : file.columns) {
    if (const std::optional<int64_t>& value = stats.*count) {
      entries.emplace_back(std::to_string(stats.field_id), std::to_string(*value));
    }
  }
  return MapValue(entries);
}

Value Bounds(const Inspection& inspection, const DataFile& file,
             std::optional<std::string> ColumnStats::* bound) {
  Entries entries;
  for (const ColumnStats& stats : file.columns) {
    const Value text =
        BoundText(inspection, stats.*bound, TypeOf(inspection.table, stats.field_id));
    if (IsNull(text)) continue;
    entries.emplace_back(std::to_string(stats.field_id), std::get<std::string>(text));
  }
  return MapValue(entries);
}

Value Numbers(const std::vector<int64_t>& numbers) {
  return numbers.empty() ? Value() : ArrayValue({numbers.begin(), numbers.end()});
}

// The fields of all the table's partition specs, as one struct.
class PartitionStruct {
 public:
  explicit PartitionStruct(const Inspection& inspection) : inspection_(inspection) {
    // A dropped field may linger as a void transform, which says less about its type.
    for (const iceberg::PartitionSpec& spec : inspection.table.specs) {
      for (const iceberg::PartitionField& field : spec.fields) {
        if (field.transform.kind != iceberg::TransformKind::kVoid) fields_[KeyOf(field)] = &field;
      }
    }
  }

  bool empty() const { return fields_.empty(); }

  Type type() const {
    std::vector<Member> members;
    for (const auto& [key, field] : fields_) {
      std::string name = field->name;
      const auto is_taken = [&](const Member& other) { return EqualsIgnoreCase(other.name, name); };
      while (std::ranges::any_of(members, is_taken)) name += Format("_{}", field->field_id);
      members.push_back({name, ShownType(TypeOf(inspection_.table, *field))});
    }
    return Type::Struct(std::move(members));
  }

  Value ValueOf(int spec_id, const Row& partition) const {
    Row members(fields_.size());
    const iceberg::PartitionSpec& spec = *inspection_.table.FindSpec(spec_id);
    for (size_t i = 0; i < partition.size(); ++i) {
      const auto member = fields_.find(KeyOf(spec.fields[i]));
      const std::optional<FieldType> type = TypeOf(inspection_.table, spec.fields[i]);
      if (member == fields_.end() || !type) continue;
      members[std::distance(fields_.begin(), member)] = Text(inspection_, partition[i], *type);
    }
    return StructValue(members);
  }

 private:
  // Version 1 may use one field id for different fields.
  using Key = std::tuple<int, int, std::string>;
  static Key KeyOf(const iceberg::PartitionField& field) {
    return {field.field_id, field.source_id, iceberg::TransformName(field.transform)};
  }

  const Inspection& inspection_;
  std::map<Key, const iceberg::PartitionField*> fields_;
};

struct PartitionTotals {
  Row partition;
  std::array<int64_t, 3> records{}, files{};  // By FileContent.
  int64_t data_bytes = 0;
  std::optional<int64_t> updated_ms;
};

Value PartitionSummaries(const Inspection& inspection, const iceberg::ManifestFile& manifest) {
  const iceberg::PartitionSpec* spec = inspection.table.FindSpec(manifest.spec_id);
  const auto flag = [](std::optional<bool> is) {
    return is ? Value(*is ? "true" : "false") : Value();
  };
  Row summaries;
  for (size_t i = 0; i < manifest.partitions.size(); ++i) {
    const iceberg::PartitionSummary& summary = manifest.partitions[i];
    std::optional<FieldType> type;
    if (spec && i < spec->fields.size()) type = TypeOf(inspection.table, spec->fields[i]);
    summaries.push_back(StructValue({flag(summary.contains_null), flag(summary.contains_nan),
                                     BoundText(inspection, summary.lower_bound, type),
                                     BoundText(inspection, summary.upper_bound, type)}));
  }
  return ArrayValue(summaries);
}

}  // namespace

Columns ListFiles(const Inspection& inspection) {
  const Type counts = Type::Map(kInt, kBigInt);
  const Type bounds = Type::Map(kInt, kVarchar);
  Columns columns = {{"content", kInt},
                     {"file_path", kVarchar},
                     {"file_format", kVarchar},
                     {"spec_id", kInt},
                     {"record_count", kBigInt},
                     {"file_size_in_bytes", kBigInt},
                     {"column_sizes", counts},
                     {"value_counts", counts},
                     {"null_value_counts", counts},
                     {"nan_value_counts", counts},
                     {"lower_bounds", bounds},
                     {"upper_bounds", bounds},
                     {"split_offsets", Type::Array(kBigInt)},
                     {"sort_id", kInt},
                     {"equality_ids", Type::Array(kInt)},
                     {"key_metadata", kVarbinary}};
  const auto is_statistic = [&](int column) { return columns[column].type.kind == TypeKind::kMap; };
  iceberg::StatsSelection stats;
  if (std::ranges::none_of(inspection.wanted, is_statistic)) stats.emplace();
  VisitFiles(inspection, stats, [&](const iceberg::ManifestEntry& entry) {
    const DataFile& file = entry.file;
    inspection.emit(
        {static_cast<int64_t>(file.content), file.path, *file.format, int64_t{file.spec_id},
         file.record_count, file.size_bytes, Counts(file, &ColumnStats::size_bytes),
         Counts(file, &ColumnStats::value_count), Counts(file, &ColumnStats::null_count),
         Counts(file, &ColumnStats::nan_count), Bounds(inspection, file, &ColumnStats::lower_bound),
         Bounds(inspection, file, &ColumnStats::upper_bound), Numbers(file.split_offsets),
         OrNull(file.sort_order_id), Numbers(file.equality_ids), Value()});
  });
  return columns;
}

Columns ListPartitions(const Inspection& inspection) {
  std::map<int64_t, int64_t> commit_times;
  for (const iceberg::Snapshot& snapshot : inspection.table.snapshots) {
    commit_times[snapshot.id] = snapshot.timestamp_ms;
  }
  std::map<std::pair<int, std::string>, PartitionTotals> partitions;
  VisitFiles(inspection, std::vector<int>(), [&](const iceberg::ManifestEntry& entry) {
    const DataFile& file = entry.file;
    PartitionTotals& totals = partitions[{file.spec_id, iceberg::PartitionKey(file.partition)}];
    totals.partition = file.partition;
    totals.records[static_cast<size_t>(file.content)] += file.record_count;
    ++totals.files[static_cast<size_t>(file.content)];
    if (file.content == iceberg::FileContent::kData) totals.data_bytes += file.size_bytes;
    if (const auto time = commit_times.find(entry.snapshot_id); time != commit_times.end()) {
      totals.updated_ms = std::max(totals.updated_ms.value_or(time->second), time->second);
    }
  });

  const PartitionStruct values(inspection);
  Columns columns = {{"spec_id", kInt},
                     {"record_count", kBigInt},
                     {"file_count", kBigInt},
                     {"total_data_file_size_in_bytes", kBigInt},
                     {"position_delete_record_count", kBigInt},
                     {"position_delete_file_count", kBigInt},
                     {"equality_delete_record_count", kBigInt},
                     {"equality_delete_file_count", kBigInt},
                     {"last_updated_at", kDateTime}};
  if (!values.empty()) {
    columns.insert(columns.begin(), {"partition_value", values.type()});
  }
  for (const auto& [key, totals] : partitions) {
    Row row;
    if (!values.empty()) row.push_back(values.ValueOf(key.first, totals.partition));
    row.append_range(Row{
        int64_t{key.first}, totals.records[0], totals.files[0], totals.data_bytes,
        totals.records[1], totals.files[1], totals.records[2], totals.files[2],
        totals.updated_ms ? Value(ShownTime(*totals.updated_ms, inspection.time_zone)) : Value()});
    inspection.emit(row);
  }
  return columns;
}

Columns ListManifests(const Inspection& inspection) {
  const Type summary = Type::Struct({{"contains_null", kBoolean},
                                     {"contains_nan", kBoolean},
                                     {"lower_bound", kVarchar},
                                     {"upper_bound", kVarchar}});
  Columns columns = {{"path", kVarchar},
                     {"length", kBigInt},
                     {"partition_spec_id", kInt},
                     {"added_snapshot_id", kBigInt},
                     {"added_data_files_count", kBigInt},
                     {"added_rows_count", kBigInt},
                     {"existing_data_files_count", kBigInt},
                     {"existing_rows_count", kBigInt},
                     {"deleted_data_files_count", kBigInt},
                     {"deleted_rows_count", kBigInt},
                     {"partition_summaries", Type::Array(summary)}};
  const iceberg::ManifestSet state = iceberg::LoadManifests(inspection.table, inspection.snapshot);
  for (const iceberg::ManifestFile& manifest : state.manifests) {
    const auto of_data = [&](const std::optional<int64_t>& count) {
      return manifest.content == iceberg::ManifestContent::kData ? OrNull(count)
                                                                 : Value(int64_t{0});
    };
    inspection.emit({manifest.path, manifest.length, int64_t{manifest.spec_id},
                     manifest.added_snapshot_id, of_data(manifest.added_files),
                     of_data(manifest.added_rows), of_data(manifest.existing_files),
                     of_data(manifest.existing_rows), of_data(manifest.deleted_files),
                     of_data(manifest.deleted_rows), PartitionSummaries(inspection, manifest)});
  }
  return columns;
}

}  // namespace freshet::statements
