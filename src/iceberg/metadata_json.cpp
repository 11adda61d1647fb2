#include "iceberg/metadata_json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "iceberg/compression.h"
#include "iceberg/damage.h"
#include "iceberg/history_reader.h"
#include "iceberg/history_text.h"
#include "iceberg/schema_json.h"

namespace freshet::iceberg {
namespace {

constexpr int kHighestFormatVersion = 3;
constexpr const char* kRetentionMembers[] = {"min-snapshots-to-keep", "max-snapshot-age-ms",
                                             "max-ref-age-ms"};

const Json::object_t& OptionalObject(const Json& json, const char* name) {
  static const Json::object_t empty;
  const Json* member = FindMember(json, name);
  if (member == nullptr) return empty;
  if (!member->is_object()) Fail(ErrorKind::kCorrupt, "'{}' is not an object", name);
  return member->get_ref<const Json::object_t&>();
}

Properties ParseProperties(const Json& json, const char* name) {
  Properties properties;
  for (const auto& [key, value] : OptionalObject(json, name)) {
    properties[key] = value.is_string() ? AsString(value, key) : PrintJson(value);
  }
  return properties;
}

void ParseSchemas(const Json& json, TableMetadata& table) {
  if (table.format_version == 1 && FindMember(json, "schemas") == nullptr) {
    table.schemas.push_back(ParseSchema(Member(json, "schema")));
    table.current_schema_id = table.schemas.back().id;
    return;
  }
  for (const Json& schema : OptionalArray(json, "schemas")) {
    table.schemas.push_back(ParseSchema(schema));
  }
  table.current_schema_id = IntMember(json, "current-schema-id");
  if (table.FindSchema(table.current_schema_id) == nullptr) {
    Fail(ErrorKind::kCorrupt, "the current schema, {}, is missing", table.current_schema_id);
  }
}

void ParseSpecs(const Json& json, TableMetadata& table) {
  if (table.format_version == 1 && FindMember(json, "partition-specs") == nullptr) {
    table.specs.push_back(ParseSpec(0, Member(json, "partition-spec")));
  } else {
    for (const Json& spec : OptionalArray(json, "partition-specs")) {
      table.specs.push_back(ParseSpec(IntMember(spec, "spec-id"), Member(spec, "fields")));
    }
    table.default_spec_id = IntMember(json, "default-spec-id");
  }
  if (table.FindSpec(table.default_spec_id) == nullptr) {
    Fail(ErrorKind::kCorrupt, "the default partition spec, {}, is missing", table.default_spec_id);
  }
  table.last_partition_id =
      OptionalInt(json, "last-partition-id").value_or(table.last_partition_id);
  for (const PartitionSpec& spec : table.specs) {
    for (const PartitionField& field : spec.fields) {
      table.last_partition_id = std::max(table.last_partition_id, field.field_id);
    }
  }
}

void ParseRefs(const Json& json, TableMetadata& table) {
  for (const auto& [name, item] : OptionalObject(json, "refs")) table.refs[name] = ParseRef(item);
  table.current_snapshot_id = OptionalLong(json, "current-snapshot-id");
  if (table.current_snapshot_id == -1) table.current_snapshot_id.reset();
  if (const auto main = table.refs.find("main"); main != table.refs.end()) {
    if (table.current_snapshot_id.value_or(main->second.snapshot_id) != main->second.snapshot_id) {
      Fail(ErrorKind::kCorrupt, "the current snapshot is not the head of the branch main");
    }
    table.current_snapshot_id = main->second.snapshot_id;
  }
  if (!table.current_snapshot_id) return;
  table.refs["main"].snapshot_id = *table.current_snapshot_id;
  if (table.CurrentSnapshot() == nullptr) {
    Fail(ErrorKind::kCorrupt, "the current snapshot, {}, is missing", *table.current_snapshot_id);
  }
}

TableMetadata ParseTable(std::string_view text) {
  TableMetadata table;
  const std::optional<std::string> rest = TakeHistory(text, table);
  const Json json = ParseJson(rest ? *rest : text);
  table.format_version = IntMember(json, "format-version");
  if (table.format_version < 1 || table.format_version > kHighestFormatVersion) {
    Fail(ErrorKind::kUnsupported, "Iceberg format version {} is not supported",
         table.format_version);
  }
  table.uuid = OptionalString(json, "table-uuid");
  table.location = StringMember(json, "location");
  table.last_sequence_number = OptionalLong(json, "last-sequence-number").value_or(0);
  table.last_updated_ms = LongMember(json, "last-updated-ms");
  table.last_column_id = IntMember(json, "last-column-id");
  table.properties = ParseProperties(json, "properties");
  ParseSchemas(json, table);
  ParseSpecs(json, table);
  for (const Json& snapshot : OptionalArray(json, "snapshots")) {
    table.snapshots.push_back(ParseSnapshot(snapshot));
  }
  ParseRefs(json, table);
  for (const Json& entry : OptionalArray(json, "snapshot-log")) {
    table.snapshot_log.push_back(
        {LongMember(entry, "timestamp-ms"), LongMember(entry, "snapshot-id")});
  }
  for (const Json& entry : OptionalArray(json, "metadata-log")) {
    table.metadata_log.push_back(
        {LongMember(entry, "timestamp-ms"), StringMember(entry, "metadata-file")});
  }
  table.next_row_id = OptionalLong(json, "next-row-id").value_or(0);
  table.other_members = MembersBeside(json, {"format-version",
                                             "table-uuid",
                                             "location",
                                             "last-sequence-number",
                                             "last-updated-ms",
                                             "last-column-id",
                                             "properties",
                                             "schema",
                                             "schemas",
                                             "current-schema-id",
                                             "partition-spec",
                                             "partition-specs",
                                             "default-spec-id",
                                             "last-partition-id",
                                             "snapshots",
                                             "current-snapshot-id",
                                             "refs",
                                             "snapshot-log",
                                             "metadata-log",
                                             "next-row-id"});
  return table;
}

void AddRefs(const TableMetadata& table, Json& json) {
  if (table.current_snapshot_id) json["current-snapshot-id"] = *table.current_snapshot_id;
  json["refs"] = Json::object();
  for (const auto& [name, ref] : table.refs) {
    Json& item = json["refs"][name];
    item["snapshot-id"] = ref.snapshot_id;
    item["type"] = ref.is_tag ? "tag" : "branch";
    for (const auto& [key, limit] : ref.retention) item[key] = limit;
  }
}

void AddMappedNames(const Json& fields, std::map<int, std::vector<std::string>>& mapping) {
  for (const Json& field : AsArray(fields, "fields")) {
    const std::optional<int> id = OptionalInt(field, "field-id");
    for (const Json& name : OptionalArray(field, "names")) {
      if (id) mapping[*id].push_back(AsString(name, "names"));
    }
    if (const Json* children = FindMember(field, "fields")) AddMappedNames(*children, mapping);
  }
}

}  // namespace

Json SnapshotJson(const Snapshot& snapshot, int format_version) {
  std::string text;
  PrintSnapshot(text, snapshot, format_version);
  return ParseJson(text);
}

Snapshot ParseSnapshot(const Json& json) {
  Snapshot snapshot{.id = LongMember(json, "snapshot-id"),
                    .parent_id = OptionalLong(json, "parent-snapshot-id"),
                    .sequence_number = OptionalLong(json, "sequence-number").value_or(0),
                    .timestamp_ms = LongMember(json, "timestamp-ms"),
                    .manifest_list = OptionalString(json, "manifest-list"),
                    .summary = ParseProperties(json, "summary"),
                    .schema_id = OptionalInt(json, "schema-id"),
                    .first_row_id = OptionalLong(json, "first-row-id"),
                    .added_rows = OptionalLong(json, "added-rows")};
  snapshot.other_members = MembersBeside(
      json, {"snapshot-id", "parent-snapshot-id", "sequence-number", "timestamp-ms",
             "manifest-list", "manifests", "summary", "schema-id", "first-row-id", "added-rows"});
  if (FindMember(json, "key-id") != nullptr) {
    Fail(ErrorKind::kUnsupported, "encrypted tables are not supported");
  }
  if (snapshot.parent_id == -1) snapshot.parent_id.reset();
  if (!snapshot.manifest_list.empty()) return snapshot;
  if (FindMember(json, "manifests") == nullptr) {
    Fail(ErrorKind::kCorrupt, "snapshot {} has no manifest list", snapshot.id);
  }
  for (const Json& path : OptionalArray(json, "manifests")) {
    snapshot.inline_manifests.push_back(AsString(path, "manifests"));
  }
  return snapshot;
}

SnapshotRef ParseRef(const Json& json) {
  SnapshotRef ref{LongMember(json, "snapshot-id"), StringMember(json, "type") == "tag"};
  for (const char* key : kRetentionMembers) {
    if (const auto limit = OptionalLong(json, key)) ref.retention[key] = *limit;
  }
  return ref;
}

TableMetadata ParseMetadata(std::string_view bytes, const std::string& file_location) {
  TableMetadata table = NamingFile("table metadata file", file_location, [&] {
    return bytes.starts_with("\x1f\x8b") ? ParseTable(Gunzip(bytes)) : ParseTable(bytes);
  });
  table.file_location = file_location;
  return table;
}

std::string SerializeMetadata(const TableMetadata& table) {
  Json json;
  json["format-version"] = table.format_version;
  if (!table.uuid.empty()) json["table-uuid"] = table.uuid;
  json["location"] = table.location;
  json["last-updated-ms"] = table.last_updated_ms;
  json["last-column-id"] = table.last_column_id;
  if (table.format_version == 1) {
    json["schema"] = SchemaJson(table.CurrentSchema());
    json["partition-spec"] = SpecFieldsJson(table.DefaultSpec());
  } else {
    json["last-sequence-number"] = table.last_sequence_number;
  }
  for (const Schema& schema : table.schemas) json["schemas"].push_back(SchemaJson(schema));
  json["current-schema-id"] = table.current_schema_id;
  for (const PartitionSpec& spec : table.specs) {
    Json& item = json["partition-specs"].emplace_back();
    item["spec-id"] = spec.id;
    item["fields"] = SpecFieldsJson(spec);
  }
  json["default-spec-id"] = table.default_spec_id;
  json["last-partition-id"] = table.last_partition_id;
  json["properties"] = table.properties;
  AddRefs(table, json);
  if (table.format_version >= 3) json["next-row-id"] = table.next_row_id;
  AddMembers(json, table.other_members);
  std::string text = PrintJson(json);
  text.pop_back();
  PrintHistory(text, table);
  return std::move(text) + '}';
}

std::optional<std::map<int, std::vector<std::string>>> NameMapping(const TableMetadata& table) {
  const auto property = table.properties.find("schema.name-mapping.default");
  if (property == table.properties.end()) return std::nullopt;
  return NamingFile("name mapping in", table.file_location, [&] {
    std::map<int, std::vector<std::string>> mapping;
    AddMappedNames(ParseJson(property->second), mapping);
    return mapping;
  });
}

}  // namespace freshet::iceberg
