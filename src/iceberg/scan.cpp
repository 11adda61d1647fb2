#include "iceberg/scan.h"

#include <algorithm>

#include "iceberg/delete_index.h"
#include "iceberg/live_files.h"

namespace freshet::iceberg {
namespace {

std::vector<DataFilePtr> LiveFiles(const TableMetadata& table, const ManifestSet& state,
                                   ManifestContent content, const ScanOptions& options) {
  std::vector<DataFilePtr> files;
  for (const ManifestFile& manifest : state.manifests) {
    if (manifest.content == content) CollectLiveFiles(table, state, manifest, options, files);
  }
  return files;
}

}  // namespace

std::vector<ScanTask> PlanScan(const TableMetadata& table, const ManifestSet& state,
                               const ScanOptions& options) {
  std::vector<ScanTask> tasks;
  std::vector<DataFilePtr> files = LiveFiles(table, state, ManifestContent::kData, options);
  if (files.empty()) return tasks;
  const DeleteIndex index(table, LiveFiles(table, state, ManifestContent::kDeletes, options));
  for (DataFilePtr& file : files) {
    DeleteFiles deletes = index.For(*file);
    CheckReadable(*file, deletes);
    tasks.push_back({std::move(file), std::move(deletes)});
  }
  return tasks;
}

DeleteFiles LiveDeleteFiles(const TableMetadata& table, const ManifestSet& state,
                            const ScanOptions& options) {
  DeleteFiles deletes = LiveFiles(table, state, ManifestContent::kDeletes, options);
  std::ranges::sort(deletes, {}, &DataFile::path);
  return deletes;
}

}  // namespace freshet::iceberg
