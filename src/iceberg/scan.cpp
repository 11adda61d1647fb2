#include "iceberg/scan.h"

#include <algorithm>

#include "base/stop.h"
#include "iceberg/delete_index.h"
#include "iceberg/live_files.h"
#include "iceberg/manifest_fetching.h"
#include "iceberg/manifest_reader.h"

namespace freshet::iceberg {
namespace {

std::vector<DataFilePtr> LiveFiles(const TableMetadata& table, const ManifestSet& state,
                                   ManifestContent content, const ScanOptions& options) {
  std::vector<const ManifestFile*> manifests;
  for (const ManifestFile& manifest : state.manifests) {
    if (manifest.content == content) manifests.push_back(&manifest);
  }
  return CollectLiveFiles(table, state, std::move(manifests), options);
}

}  // namespace

std::vector<ScanTask> PlanScan(const TableMetadata& table, const ManifestSet& state,
                               const ScanOptions& options) {
  const DeleteFiles all_deletes = LiveFiles(table, state, ManifestContent::kDeletes, options);
  const DeleteIndex index(table, all_deletes);
  ScanOptions with_keys = options;
  KeepKeyStatistics(all_deletes, with_keys);
  std::vector<ScanTask> tasks;
  for (DataFilePtr& file : LiveFiles(table, state, ManifestContent::kData, with_keys)) {
    DeleteFiles deletes = index.For(*file);
    CheckReadable(*file, deletes);
    tasks.push_back({std::move(file), std::move(deletes)});
  }
  return tasks;
}

DeleteFiles LiveDeleteFiles(const TableMetadata& table, const ManifestSet& state,
                            const ScanOptions& options) {
  DeleteFiles deletes = LiveFiles(table, state, ManifestContent::kDeletes, options);
  std::ranges::sort(deletes, {}, &DataFile::Identity);
  return deletes;
}

std::vector<DataFilePtr> AllLiveFiles(const TableMetadata& table, const ManifestSet& state,
                                      const std::stop_token& stop) {
  std::vector<DataFilePtr> files;
  VisitFetched(state, [&](const ManifestFile& manifest) {
    ThrowIfStopped(stop);
    ReadLiveEntries(table, manifest, state.LocationOf(manifest), std::nullopt,
                    [&](ManifestEntry& entry) {
                      files.push_back(std::make_shared<const DataFile>(std::move(entry.file)));
                    });
  });
  return files;
}

}  // namespace freshet::iceberg
