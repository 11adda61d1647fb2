// The functions of metadata.h that make a table, or change its schema, spec or format.

#include <algorithm>
#include <array>
#include <functional>
#include <set>

#include "base/clock.h"
#include "base/error.h"
#include "base/random.h"
#include "iceberg/carried_members.h"
#include "iceberg/manifest_list.h"
#include "iceberg/metadata.h"
#include "iceberg/updates.h"

namespace freshet::iceberg {
namespace {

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
    const bool may_share_name = field.transform.kind == TransformKind::kIdentity ||
                                field.transform.kind == TransformKind::kVoid;
    const bool hides_column =
        namesake != schema.fields.end() && (namesake->id != source->id || !may_share_name);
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

// `base` may be null. What it already has is let through, since some writers are less strict.
void CheckFitsVersion(const std::vector<Field>& fields, int format_version,
                      const TableMetadata* base) {
  using enum FieldKind;
  if (format_version >= 3) return;
  for (const Field& field : fields) {
    CheckFitsVersion(field.type.children, format_version, base);
    if (base != nullptr && base->FindField(field.id) != nullptr) continue;
    if (std::ranges::contains(std::array{kTimestampNs, kTimestampTzNs, kUnknown, kOpaque},
                              field.type.kind)) {
      Fail(ErrorKind::kInvalid, "The type {} of '{}' needs Iceberg format version 3",
           FieldTypeName(field.type), field.name);
    }
    if (!IsNull(field.initial_default)) {
      Fail(ErrorKind::kInvalid,
           "A default for the stored rows of '{}' needs Iceberg format version 3", field.name);
    }
  }
}

void CheckKeepsNeededFields(const TableMetadata& base, const Schema& schema) {
  const auto require = [&](int id, std::string_view use) {
    const Field* field = base.CurrentSchema().FindField(id);
    if (field == nullptr || schema.FindField(id) != nullptr) return;
    Fail(ErrorKind::kInvalid, "The column '{}' cannot be dropped: {}", field->name, use);
  };
  for (const int id : schema.identifier_field_ids) require(id, "it identifies the table's rows");
  for (const int id : SortedFieldIds(base)) require(id, "the table is sorted by it");
  for (const PartitionField& field : base.DefaultSpec().fields) {
    require(field.source_id, "the table is partitioned by it");
  }
  if (base.specs.size() == 1) return;
  // Other engines cannot plan a scan of such files.
  for (const ManifestFile& manifest : LoadManifests(base, base.CurrentSnapshot()).manifests) {
    const PartitionSpec* spec = base.FindSpec(manifest.spec_id);
    if (spec == nullptr || manifest.LiveFiles() == 0) continue;
    for (const PartitionField& field : spec->fields) {
      require(field.source_id, "older files are still partitioned by it. Rewrite them first");
    }
  }
}

// `old` are the siblings that the fields had in the table's current schema.
void CheckIds(const TableMetadata& base, const std::vector<Field>& old,
              const std::vector<Field>& fields, std::set<int>& seen) {
  constexpr int kHighestId = 1'000'000'000;  // Higher ones are reserved.
  for (const Field& field : fields) {
    const auto was = std::ranges::find(old, field.id, &Field::id);
    const bool is_new = was == old.end();
    if (!seen.insert(field.id).second ||
        (is_new && (field.id <= base.last_column_id || field.id > kHighestId))) {
      Fail(ErrorKind::kInvalid, "The field '{}' cannot have the id {}, which is or was another's",
           field.name, field.id);
    }
    if (!is_new && was->initial_default != field.initial_default) {
      Fail(ErrorKind::kInvalid, "The initial default of '{}' cannot change", field.name);
    }
    CheckIds(base, is_new ? std::vector<Field>() : was->type.children, field.type.children, seen);
  }
}

// Sets what later versions require and the first did not.
void Complete(TableMetadata& table, int format_version) {
  if (format_version < 1 || format_version > 3) {
    Fail(ErrorKind::kInvalid, "The Iceberg format version must be 1, 2 or 3, not {}",
         format_version);
  }
  table.format_version = format_version;
  if (table.uuid.empty()) table.uuid = RandomUuid();
  table.other_members.try_emplace("sort-orders", R"([{"fields":[],"order-id":0}])");
  table.other_members.try_emplace("default-sort-order-id", "0");
}

bool IsAlike(const PartitionField& a, const PartitionField& b) {
  // One column may have several void fields, each in place of another that was removed.
  return a.source_id == b.source_id && a.transform == b.transform &&
         (a.transform.kind != TransformKind::kVoid || a.name == b.name);
}

template <typename Test>
const PartitionField* FindPartitionField(std::span<const PartitionSpec> specs, const Test& test) {
  for (auto spec = specs.rbegin(); spec != specs.rend(); ++spec) {
    const auto found = std::ranges::find_if(spec->fields, test);
    if (found != spec->fields.end()) return &*found;
  }
  return nullptr;
}

// Engines show the fields of all specs side by side, so a name is not used for a second meaning.
std::string UsualName(const TableMetadata& table, const PartitionField& field) {
  const Field* source = table.CurrentSchema().FindField(field.source_id);
  if (source == nullptr) return std::to_string(field.source_id);  // CheckSpec refuses it.
  PartitionSpec alone;
  alone.Add(*source, field.transform);
  const std::string& name = alone.fields[0].name;
  const auto is_namesake = [&](const PartitionField& old) { return old.name == name; };
  if (FindPartitionField(table.specs, is_namesake) == nullptr) return name;
  return Format("{}_{}", name,
                field.transform.argument > 0 ? field.transform.argument : field.field_id);
}

void Identify(TableMetadata& table, PartitionField& field) {
  // In version 1 a field is known by its place, so one that was removed cannot come back.
  const std::span<const PartitionSpec> specs = table.format_version == 1
                                                   ? std::span(&table.DefaultSpec(), 1)
                                                   : std::span<const PartitionSpec>(table.specs);
  const PartitionField* old = FindPartitionField(specs, std::bind_front(IsAlike, field));
  field.field_id = old != nullptr ? old->field_id : ++table.last_partition_id;
  if (field.name.empty()) field.name = old != nullptr ? old->name : UsualName(table, field);
}

// In version 1 every old field keeps its place, and one that is removed becomes void.
std::vector<PartitionField> KeepingPlaces(const PartitionSpec& old,
                                          std::vector<PartitionField> fields) {
  std::vector<PartitionField> placed = old.fields;
  for (PartitionField& field : placed) {
    const auto kept = std::ranges::find(fields, field.field_id, &PartitionField::field_id);
    if (kept != fields.end()) {
      field = *kept;
      fields.erase(kept);
      continue;
    }
    field.transform = {TransformKind::kVoid};
    if (std::ranges::contains(fields, field.name, &PartitionField::name)) {
      field.name += Format("_{}", field.field_id);
    }
  }
  placed.append_range(fields);
  return placed;
}

}  // namespace

TableMetadata NewTable(const std::string& location, const Schema& schema, const PartitionSpec& spec,
                       const Properties& properties, int last_column_id, int format_version) {
  CheckSpec(schema, spec);
  TableMetadata table{.location = location,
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
  Complete(table, format_version);
  CheckFitsVersion(schema.fields, format_version, nullptr);
  return table;
}

bool CanPromote(const FieldType& from, const FieldType& to) {
  using enum FieldKind;
  if (from.kind != to.kind) {
    return (from.kind == kInt && to.kind == kLong) || (from.kind == kFloat && to.kind == kDouble);
  }
  return from.precision <= to.precision && from.scale == to.scale && from.length == to.length;
}

void CheckEvolution(const TableMetadata& base, const TableMetadata& next) {
  for (const Schema& schema : next.schemas) {
    const bool is_chosen =
        schema.id == next.current_schema_id && schema.id != base.current_schema_id;
    if (!is_chosen && base.FindSchema(schema.id) != nullptr) continue;
    std::set<int> seen;
    CheckIds(base, base.CurrentSchema().fields, schema.fields, seen);
    CheckPromotions(base, schema.fields);
    CheckFitsVersion(schema.fields, next.format_version, &base);
  }
  const Schema& schema = next.CurrentSchema();
  CheckSpec(schema, next.DefaultSpec());
  const auto require = [&](int id, const char* use) {
    if (schema.FindField(id) != nullptr) return;
    Fail(ErrorKind::kInvalid, "The table's {} needs the field {}, which its schema lacks", use, id);
  };
  for (const int id : schema.identifier_field_ids) require(id, "identifier");
  for (const int id : SortedFieldIds(next)) require(id, "sort order");
  for (const PartitionSpec& spec : next.specs) {
    const bool is_new = base.FindSpec(spec.id) == nullptr;
    for (const PartitionField& field : spec.fields) {
      if (!is_new && base.CurrentSchema().FindField(field.source_id) == nullptr) continue;
      require(field.source_id, "present or past partitioning");
    }
  }
}

TableMetadata EvolveSchema(const TableMetadata& base, Schema schema) {
  CheckPromotions(base, schema.fields);
  CheckFitsVersion(schema.fields, base.format_version, &base);
  CheckKeepsNeededFields(base, schema);
  CheckSpec(schema, base.DefaultSpec());
  TableMetadata next = NextVersion(base);
  schema.id = std::ranges::max_element(base.schemas, {}, &Schema::id)->id + 1;
  next.current_schema_id = schema.id;
  next.last_column_id = std::max(base.last_column_id, HighestFieldId(schema.fields));
  next.schemas.push_back(std::move(schema));
  ExtendNameMapping(next);
  FollowColumnProperties(next, base.CurrentSchema());
  return next;
}

TableMetadata EvolveSpec(const TableMetadata& base, std::vector<PartitionField> fields) {
  TableMetadata next = NextVersion(base);
  for (auto field = fields.begin(); field != fields.end(); ++field) {
    Identify(next, *field);
    if (std::any_of(fields.begin(), field, std::bind_front(IsAlike, *field))) {
      Fail(ErrorKind::kInvalid, "The table would be partitioned by '{}' twice", field->name);
    }
  }
  if (base.format_version == 1) fields = KeepingPlaces(base.DefaultSpec(), std::move(fields));
  PartitionSpec spec{.id = std::ranges::max_element(base.specs, {}, &PartitionSpec::id)->id + 1,
                     .fields = std::move(fields)};
  CheckSpec(base.CurrentSchema(), spec);
  const auto same = std::ranges::find(base.specs, spec.fields, &PartitionSpec::fields);
  next.default_spec_id = same == base.specs.end() ? spec.id : same->id;
  if (same == base.specs.end()) next.specs.push_back(std::move(spec));
  return next;
}

TableMetadata UpgradeFormat(const TableMetadata& base, int format_version) {
  TableMetadata next = NextVersion(base);
  Complete(next, format_version);
  if (format_version < base.format_version) {
    Fail(ErrorKind::kInvalid, "A table cannot go back from Iceberg format version {} to {}",
         base.format_version, format_version);
  }
  return next;
}

}  // namespace freshet::iceberg
