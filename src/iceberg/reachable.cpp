#include "iceberg/reachable.h"

#include <functional>
#include <ranges>
#include <vector>

#include "base/error.h"
#include "base/stop.h"
#include "iceberg/manifest_fetching.h"
#include "iceberg/manifest_reader.h"
#include "storage/input_file.h"

namespace freshet::iceberg {
namespace {

constexpr size_t kListsAtOnce = 16;

enum class Missing { kFails, kIsSkipped };

void Read(Missing missing, const std::function<void()>& read) {
  try {
    read();
  } catch (const Error& error) {
    if (missing == Missing::kFails || error.kind() != ErrorKind::kMissingFile) throw;
  }
}

void AddFilesOf(const TableMetadata& table, const Snapshot& snapshot, Missing missing,
                const std::stop_token& stop, std::unordered_set<std::string>& reachable) {
  if (!snapshot.manifest_list.empty()) reachable.insert(snapshot.manifest_list);
  const ManifestSet state = LoadManifests(table, &snapshot);
  std::vector<const ManifestFile*> unseen;
  for (const ManifestFile& manifest : state.manifests) {
    if (reachable.insert(manifest.path).second) unseen.push_back(&manifest);
  }
  VisitFetched(state, unseen, [&](const ManifestFile& manifest) {
    ThrowIfStopped(stop);
    Read(missing, [&] {
      ReadLiveEntries(table, manifest, state.LocationOf(manifest), std::vector<int>(),
                      [&](ManifestEntry& entry) { reachable.insert(std::move(entry.file.path)); });
    });
  });
}

std::unordered_set<std::string> FilesOf(const TableMetadata& table,
                                        std::span<const Snapshot> snapshots, Missing missing,
                                        const std::stop_token& stop) {
  std::unordered_set<std::string> reachable;
  for (const auto some : snapshots | std::views::chunk(kListsAtOnce)) {
    std::vector<std::string> lists;
    for (const Snapshot& snapshot : some) {
      if (!snapshot.manifest_list.empty()) lists.push_back(table.Locate(snapshot.manifest_list));
    }
    storage::FetchAhead(lists);
    for (const Snapshot& snapshot : some) {
      ThrowIfStopped(stop);
      Read(missing, [&] { AddFilesOf(table, snapshot, missing, stop, reachable); });
    }
  }
  return reachable;
}

}  // namespace

std::unordered_set<std::string> ReachableFiles(const TableMetadata& table,
                                               std::span<const Snapshot> snapshots,
                                               const std::stop_token& stop) {
  return FilesOf(table, snapshots, Missing::kFails, stop);
}

std::unordered_set<std::string> RemainingFiles(const TableMetadata& table,
                                               std::span<const Snapshot> snapshots,
                                               const std::stop_token& stop) {
  return FilesOf(table, snapshots, Missing::kIsSkipped, stop);
}

}  // namespace freshet::iceberg
