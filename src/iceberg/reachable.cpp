#include "iceberg/reachable.h"

#include "base/stop.h"
#include "iceberg/manifest_reader.h"

namespace freshet::iceberg {

std::unordered_set<std::string> ReachableFiles(const TableMetadata& table,
                                               std::span<const Snapshot> snapshots,
                                               const std::stop_token& stop) {
  std::unordered_set<std::string> reachable;
  for (const Snapshot& snapshot : snapshots) {
    if (!snapshot.manifest_list.empty()) reachable.insert(snapshot.manifest_list);
    for (const ManifestFile& manifest : LoadManifests(table, &snapshot).manifests) {
      ThrowIfStopped(stop);
      if (!reachable.insert(manifest.path).second) continue;
      ReadLiveEntries(table, manifest, table.Locate(manifest.path), std::vector<int>(),
                      [&](ManifestEntry& entry) { reachable.insert(std::move(entry.file.path)); });
    }
  }
  return reachable;
}

}  // namespace freshet::iceberg
