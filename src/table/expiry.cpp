#include "table/expiry.h"

#include <algorithm>

#include "base/fault.h"
#include "iceberg/reachable.h"
#include "storage/files.h"

namespace freshet::table {
namespace {

constexpr int64_t kMostSnapshots = 100;

}  // namespace

std::vector<int64_t> ChooseExpired(const iceberg::TableMetadata& table, const Retention& retention,
                                   int64_t now_ms) {
  const int64_t count = std::ssize(table.snapshots);
  std::vector<int64_t> expired;
  for (int64_t i = 0; i < count - retention.min_snapshots; ++i) {
    const iceberg::Snapshot& snapshot = table.snapshots[i];  // Ours are in the order of commit.
    if (count - i <= kMostSnapshots && now_ms - snapshot.timestamp_ms < retention.max_age_ms) break;
    expired.push_back(snapshot.id);
  }
  if (std::ssize(expired) < count / 8) expired.clear();
  return expired;
}

void SweepFiles(catalog::BuiltinCatalog& catalog, int64_t table_id,
                std::unordered_set<std::string> also_keep, const std::stop_token& stop) {
  const catalog::TablePtr current = catalog.LoadTable(table_id);
  const iceberg::TableMetadata& table = *current->metadata;
  std::vector<iceberg::Snapshot> snapshots = table.snapshots;
  for (const catalog::TablePtr& held : catalog.PinnedTables(table_id)) {
    // Time travel may be reading any snapshot of a held version.
    for (const iceberg::Snapshot& snapshot : held->metadata->snapshots) {
      if (!std::ranges::contains(snapshots, snapshot.id, &iceberg::Snapshot::id))
        snapshots.push_back(snapshot);
    }
    also_keep.insert(held->metadata_location);
  }
  for (const iceberg::MetadataLogEntry& entry : table.metadata_log) also_keep.insert(entry.file);
  also_keep.merge(iceberg::ReachableFiles(table, snapshots, stop));

  for (const std::string& file : storage::ListFiles(table.location)) {
    if (also_keep.contains(file)) continue;
    FaultPoint("upkeep.sweep", stop);
    storage::Remove(file);
  }
}

}  // namespace freshet::table
