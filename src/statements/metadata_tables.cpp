#include "statements/metadata_tables.h"

#include <map>
#include <set>

#include "base/error.h"
#include "base/strings.h"
#include "statements/nested_values.h"
#include "statements/snapshot_choice.h"

namespace freshet::statements {
namespace {

using iceberg::Snapshot;

Listing ListSnapshots(const Inspected& inspected) {
  Listing listing{{{"committed_at", kDateTime},
                   {"snapshot_id", kBigInt},
                   {"parent_id", kBigInt},
                   {"operation", kVarchar},
                   {"manifest_list", kVarchar},
                   {"summary", Type::Map(kVarchar, kVarchar)}}};
  for (const Snapshot& snapshot : inspected.table.snapshots) {
    iceberg::Properties summary = snapshot.summary;
    const auto operation = summary.extract("operation");
    listing.rows.push_back(
        {ShownTime(snapshot.timestamp_ms, inspected.time_zone), snapshot.id,
         OrNull(snapshot.parent_id), operation ? Value(operation.mapped()) : Value(),
         TextOrNull(snapshot.manifest_list), MapValue({summary.begin(), summary.end()})});
  }
  return listing;
}

Listing ListHistory(const Inspected& inspected) {
  const iceberg::TableMetadata& table = inspected.table;
  std::map<int64_t, std::optional<int64_t>> parents;
  for (const Snapshot& snapshot : table.snapshots) parents[snapshot.id] = snapshot.parent_id;
  std::set<int64_t> ancestors;
  std::optional<int64_t> id = table.current_snapshot_id;
  while (id && parents.contains(*id) && ancestors.insert(*id).second) id = parents[*id];

  Listing listing{{{"made_current_at", kDateTime},
                   {"snapshot_id", kBigInt},
                   {"parent_id", kBigInt},
                   {"is_current_ancestor", kBoolean}}};
  for (const auto& [timestamp_ms, snapshot_id] : table.snapshot_log) {
    listing.rows.push_back({ShownTime(timestamp_ms, inspected.time_zone), snapshot_id,
                            OrNull(parents[snapshot_id]), ancestors.contains(snapshot_id)});
  }
  return listing;
}

Listing ListRefs(const Inspected& inspected) {
  Listing listing{{{"name", kVarchar},
                   {"type", kVarchar},
                   {"snapshot_id", kBigInt},
                   {"max_reference_age_in_ms", kBigInt},
                   {"min_snapshots_to_keep", kInt},
                   {"max_snapshot_age_in_ms", kBigInt}}};
  std::map<std::string, iceberg::SnapshotRef> refs = inspected.table.refs;
  // Older writers leave `main` implied.
  if (const Snapshot* current = inspected.table.CurrentSnapshot()) {
    refs.emplace("main", iceberg::SnapshotRef{current->id});
  }
  for (const auto& [name, ref] : refs) {
    Row row = {name, ref.is_tag ? "TAG" : "BRANCH", ref.snapshot_id};
    for (const char* key : {"max-ref-age-ms", "min-snapshots-to-keep", "max-snapshot-age-ms"}) {
      const auto found = ref.retention.find(key);
      row.push_back(found == ref.retention.end() ? Value() : Value(found->second));
    }
    listing.rows.push_back(std::move(row));
  }
  return listing;
}

Listing ListProperties(const Inspected& inspected) {
  Listing listing{TextColumns({"key", "value"})};
  for (const auto& [key, value] : inspected.table.properties) listing.rows.push_back({key, value});
  return listing;
}

Listing ListMetadataLog(const Inspected& inspected) {
  const iceberg::TableMetadata& table = inspected.table;
  Listing listing{{{"timestamp", kDateTime},
                   {"file", kVarchar},
                   {"latest_snapshot_id", kBigInt},
                   {"latest_schema_id", kInt},
                   {"latest_sequence_number", kBigInt}}};
  const auto add = [&](int64_t timestamp_ms, const std::string& file, const Snapshot* latest) {
    Row row = {ShownTime(timestamp_ms, inspected.time_zone), file};
    if (latest)
      row.append_range(Row{latest->id, OrNull(latest->schema_id), latest->sequence_number});
    row.resize(listing.columns.size());
    listing.rows.push_back(std::move(row));
  };
  for (const auto& [timestamp_ms, file] : table.metadata_log) {
    const iceberg::SnapshotLogEntry* entry = LogEntryAt(table, timestamp_ms);
    add(timestamp_ms, file, entry ? table.FindSnapshot(entry->snapshot_id) : nullptr);
  }
  add(table.last_updated_ms, table.file_location, table.CurrentSnapshot());
  return listing;
}

constexpr MetadataTable kMetadataTables[] = {{"files", ListFiles, true},
                                             {"history", ListHistory},
                                             {"manifests", ListManifests, true},
                                             {"metadata_log_entries", ListMetadataLog},
                                             {"partitions", ListPartitions, true},
                                             {"properties", ListProperties},
                                             {"refs", ListRefs},
                                             {"snapshots", ListSnapshots}};

}  // namespace

const MetadataTable& FindMetadataTable(const std::string& name) {
  std::vector<std::string> names;
  for (const MetadataTable& table : kMetadataTables) {
    if (EqualsIgnoreCase(table.name, name)) return table;
    names.push_back(Format("${}", table.name));
  }
  Fail(ErrorKind::kUnknownTable, "Unknown metadata table '${}'. There are {}.{}", name,
       Join(names, ", "), DidYouMean("$" + name, names));
}

}  // namespace freshet::statements
