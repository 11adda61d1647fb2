#include "iceberg/metadata.h"

#include <algorithm>
#include <set>

#include "base/clock.h"
#include "base/error.h"
#include "base/random.h"
#include "base/strings.h"
#include "storage/files.h"

namespace freshet::iceberg {
namespace {

constexpr size_t kLoggedMetadataFiles = 10;

template <typename Item, typename Id>
const Item* FindById(const std::vector<Item>& items, Id id) {
  const auto found = std::ranges::find(items, id, &Item::id);
  return found == items.end() ? nullptr : &*found;
}

// One more than the number that the previous file's name starts with.
int64_t VersionNumber(const TableMetadata& table) {
  if (table.metadata_log.empty()) return 0;
  std::string_view name = table.metadata_log.back().file;
  name.remove_prefix(name.rfind('/') + 1);
  return ParseInteger(name.substr(0, name.find('-'))).value_or(0) + 1;
}

void CheckSpec(const Schema& schema, const PartitionSpec& spec) {
  std::set<std::string> names;
  for (const PartitionField& field : spec.fields) {
    const Field* source = schema.FindField(field.source_id);
    if (source == nullptr) {
      Fail(ErrorKind::kInvalid, "The partition field '{}' has no column", field.name);
    }
    if (!CanTransform(field.transform, source->type)) {
      Fail(ErrorKind::kInvalid, "Cannot partition by {} of '{}', whose type is {}",
           TransformName(field.transform), source->name, FieldTypeName(source->type));
    }
    // Other engines refuse a partition field named like a column that it does not equal.
    const auto namesake = std::ranges::find(schema.fields, field.name, &Field::name);
    const bool hides_column =
        namesake != schema.fields.end() &&
        (namesake->id != source->id || field.transform.kind != TransformKind::kIdentity);
    if (hides_column || !names.insert(field.name).second) {
      Fail(ErrorKind::kInvalid, "The name of the partition field '{}' is taken", field.name);
    }
  }
}

void CheckPromotions(const TableMetadata& table, const std::vector<Field>& fields) {
  for (const Field& field : fields) {
    const Field* old = table.FindField(field.id);
    if (old != nullptr && !CanPromote(old->type, field.type)) {
      Fail(ErrorKind::kInvalid, "The type of '{}' cannot change from {} to {}", field.name,
           FieldTypeName(old->type), FieldTypeName(field.type));
    }
    CheckPromotions(table, field.type.children);
  }
}

}  // namespace

std::optional<int64_t> Snapshot::Counter(const std::string& key) const {
  const auto found = summary.find(key);
  return found == summary.end() ? std::nullopt : ParseInteger(found->second);
}

const Schema& TableMetadata::CurrentSchema() const {
  const Schema* schema = FindSchema(current_schema_id);
  Ensure(schema != nullptr, "a table has its current schema");
  return *schema;
}

const PartitionSpec& TableMetadata::DefaultSpec() const {
  const PartitionSpec* spec = FindSpec(default_spec_id);
  Ensure(spec != nullptr, "a table has its default partition spec");
  return *spec;
}

const Snapshot* TableMetadata::CurrentSnapshot() const {
  return current_snapshot_id ? FindSnapshot(*current_snapshot_id) : nullptr;
}

const Snapshot* TableMetadata::FindSnapshot(int64_t id) const { return FindById(snapshots, id); }
const Schema* TableMetadata::FindSchema(int id) const { return FindById(schemas, id); }
const PartitionSpec* TableMetadata::FindSpec(int id) const { return FindById(specs, id); }

const Field* TableMetadata::FindField(int id) const {
  const Field* field = CurrentSchema().FindField(id);
  for (auto schema = schemas.rbegin(); field == nullptr && schema != schemas.rend(); ++schema) {
    field = schema->FindField(id);
  }
  return field;
}

TableMetadata ReadMetadata(const std::string& file_location) {
  return ParseMetadata(storage::ReadFile(file_location), file_location);
}

void WriteMetadata(TableMetadata& table) {
  std::string file = storage::Child(table.location, Format("metadata/{:05}-{}.metadata.json",
                                                           VersionNumber(table), RandomUuid()));
  storage::WriteFile(file, SerializeMetadata(table));
  table.file_location = std::move(file);
}

TableMetadata NewTable(const std::string& location, const Schema& schema, const PartitionSpec& spec,
                       const Properties& properties, int last_column_id) {
  CheckSpec(schema, spec);
  TableMetadata table{.uuid = RandomUuid(),
                      .location = location,
                      .last_updated_ms = NowMillis(),
                      .last_column_id = std::max(last_column_id, HighestFieldId(schema.fields)),
                      .schemas = {schema},
                      .current_schema_id = schema.id,
                      .specs = {spec},
                      .default_spec_id = spec.id,
                      .properties = properties};
  for (const PartitionField& field : spec.fields) {
    table.last_partition_id = std::max(table.last_partition_id, field.field_id);
  }
  table.other_members["sort-orders"] = R"([{"fields":[],"order-id":0}])";
  table.other_members["default-sort-order-id"] = "0";
  return table;
}

TableMetadata NextVersion(const TableMetadata& base) {
  TableMetadata next = base;
  next.file_location.clear();
  next.last_updated_ms = std::max(NowMillis(), base.last_updated_ms);
  auto& log = next.metadata_log;
  if (!base.file_location.empty()) log.push_back({base.last_updated_ms, base.file_location});
  if (log.size() > kLoggedMetadataFiles) log.erase(log.begin(), log.end() - kLoggedMetadataFiles);
  return next;
}

bool CanPromote(const FieldType& from, const FieldType& to) {
  using enum FieldKind;
  if (from.kind != to.kind) {
    return (from.kind == kInt && to.kind == kLong) || (from.kind == kFloat && to.kind == kDouble);
  }
  return from.precision <= to.precision && from.scale == to.scale && from.length == to.length;
}

TableMetadata EvolveSchema(const TableMetadata& base, Schema schema) {
  CheckPromotions(base, schema.fields);
  CheckSpec(schema, base.DefaultSpec());
  TableMetadata next = NextVersion(base);
  schema.id = std::ranges::max_element(base.schemas, {}, &Schema::id)->id + 1;
  next.current_schema_id = schema.id;
  next.last_column_id = std::max(base.last_column_id, HighestFieldId(schema.fields));
  next.schemas.push_back(std::move(schema));
  return next;
}

TableMetadata ExpireSnapshots(const TableMetadata& base, std::span<const int64_t> snapshot_ids) {
  const std::set<int64_t> expired(snapshot_ids.begin(), snapshot_ids.end());
  for (const auto& [name, ref] : base.refs) {
    if (expired.contains(ref.snapshot_id)) {
      Fail(ErrorKind::kInvalid, "Cannot expire snapshot {}: '{}' refers to it", ref.snapshot_id,
           name);
    }
  }
  TableMetadata next = NextVersion(base);
  std::erase_if(next.snapshots, [&](const Snapshot& old) { return expired.contains(old.id); });
  // A log with a gap would make time travel pick the wrong snapshot, so all before one goes too.
  auto& log = next.snapshot_log;
  const auto last_gap = std::find_if(log.rbegin(), log.rend(), [&](const SnapshotLogEntry& entry) {
    return expired.contains(entry.snapshot_id);
  });
  log.erase(log.begin(), last_gap.base());
  return next;
}

}  // namespace freshet::iceberg
