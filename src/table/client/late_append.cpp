#include "table/client/late_append.h"

#include <algorithm>
#include <unordered_set>

#include "iceberg/diff.h"
#include "iceberg/snapshot_builder.h"
#include "table/write/conflicts.h"

namespace freshet::table {
namespace {

using iceberg::Snapshot;
using iceberg::TableMetadata;

// The table as far as the client knows it.
TableMetadata RewoundTo(TableMetadata table, const Snapshot& head) {
  table.current_snapshot_id = table.refs["main"].snapshot_id = head.id;
  table.last_sequence_number = head.sequence_number;
  table.next_row_id = 0;
  return table;
}

// Whether `wished` has a new head on top of that of `known`, and differs in nothing but properties.
bool OnlyAddsHead(const TableMetadata& known, TableMetadata wished) {
  const Snapshot* head = wished.CurrentSnapshot();
  if (head != &wished.snapshots.back() || head->parent_id != known.current_snapshot_id)
    return false;
  wished.snapshots.pop_back();
  wished.refs["main"].snapshot_id = *known.current_snapshot_id;
  const auto parts = [](const TableMetadata& table) {
    return std::tie(table.format_version, table.schemas, table.current_schema_id, table.specs,
                    table.default_spec_id, table.snapshots, table.refs, table.other_members);
  };
  return parts(wished) == parts(known);
}

// With all their statistics. Nothing if the snapshot does more than add data files.
std::optional<std::vector<iceberg::DataFile>> AddedFiles(const TableMetadata& table,
                                                         const Snapshot& parent,
                                                         const std::stop_token& stop) {
  const iceberg::ManifestSet before = iceberg::LoadManifests(table, &parent);
  iceberg::ManifestSet after = iceberg::LoadManifests(table, table.CurrentSnapshot());
  std::unordered_set<std::string> paths;
  for (const iceberg::FileChange& change :
       iceberg::DiffFiles(table, before, after, {.stop = stop})) {
    if (change.before || !change.after->empty()) return std::nullopt;
    paths.insert(change.file->path);
  }
  std::erase_if(after.manifests, [&](const iceberg::ManifestFile& manifest) {
    return std::ranges::contains(before.manifests, manifest.path, &iceberg::ManifestFile::path);
  });
  std::vector<iceberg::DataFile> files;
  for (const iceberg::DataFilePtr& file : iceberg::AllLiveFiles(table, after, stop)) {
    if (paths.contains(file->path)) files.push_back(*file);
  }
  return files;
}

}  // namespace

std::optional<TableMetadata> AppendAfterCompactions(const TableMetadata& base,
                                                    const iceberg::CommitRequest& request,
                                                    const std::stop_token& stop) {
  const std::optional<int64_t> required = request.RequiredHead();
  const Snapshot* parent = required ? base.FindSnapshot(*required) : nullptr;
  if (parent == nullptr || !IsOnlyCompactedSince(base, required)) return std::nullopt;
  const TableMetadata known = RewoundTo(base, *parent);
  const std::optional<TableMetadata> wished = request.ApplyTo(known);
  if (!wished || !OnlyAddsHead(known, *wished)) return std::nullopt;
  iceberg::Properties summary = wished->CurrentSnapshot()->summary;
  if (summary["operation"] != "append") return std::nullopt;
  std::optional<std::vector<iceberg::DataFile>> files = AddedFiles(*wished, *parent, stop);
  if (!files) return std::nullopt;

  std::erase_if(summary, [](const auto& entry) { return entry.first.starts_with("total-"); });
  const iceberg::SnapshotChange change{.added = std::move(*files),
                                       .summary = std::move(summary),
                                       .snapshot_id = wished->current_snapshot_id};
  TableMetadata next = iceberg::BuildSnapshot(base, change).table;
  next.properties = wished->properties;
  return next;
}

}  // namespace freshet::table
