#include "iceberg/scan.h"

#include <algorithm>
#include <utility>

#include "base/stop.h"
#include "iceberg/delete_index.h"
#include "iceberg/live_files.h"
#include "iceberg/manifest_fetching.h"
#include "iceberg/manifest_reader.h"
#include "iceberg/pruning.h"

namespace freshet::iceberg {
namespace {

constexpr int64_t kFilesPerPart = 50'000;

class ScanPlanner {
 public:
  ScanPlanner(const TableMetadata& table, const ManifestSet& state, ScanOptions options)
      : table_(table),
        state_(state),
        options_(std::move(options)),
        deletes_(CollectLiveFiles(table, state, ManifestsOf(state, ManifestContent::kDeletes),
                                  options_)),
        index_(table, deletes_) {
    KeepKeyStatistics(deletes_, options_);
  }

  std::vector<ScanTask> Plan(std::vector<const ManifestFile*> manifests) const {
    std::vector<DataFilePtr> files =
        CollectLiveFiles(table_, state_, std::move(manifests), options_);
    std::vector<ScanTask> tasks;
    tasks.reserve(files.size());
    for (DataFilePtr& file : files) {
      DeleteFiles deletes = index_.For(*file);
      CheckReadable(*file, deletes);
      tasks.push_back({std::move(file), std::move(deletes)});
    }
    return tasks;
  }

 private:
  const TableMetadata& table_;
  const ManifestSet& state_;
  ScanOptions options_;
  const DeleteFiles deletes_;
  const DeleteIndex index_;
};

}  // namespace

std::vector<ScanTask> PlanScan(const TableMetadata& table, const ManifestSet& state,
                               const ScanOptions& options) {
  return ScanPlanner(table, state, options).Plan(ManifestsOf(state, ManifestContent::kData));
}

void PlanScanInParts(const TableMetadata& table, const ManifestSet& state,
                     const ScanOptions& options,
                     const std::function<void(std::vector<ScanTask>)>& visit) {
  const ScanPlanner planner(table, state, options);
  std::vector<const ManifestFile*> part;
  int64_t files = 0;
  for (const ManifestFile* manifest : ManifestsOf(state, ManifestContent::kData)) {
    if (!MayMatch(table, *manifest, options.filter)) continue;
    part.push_back(manifest);
    files += GuessLiveFiles(*manifest);
    if (files < kFilesPerPart) continue;
    visit(planner.Plan(std::exchange(part, {})));
    files = 0;
  }
  if (!part.empty()) visit(planner.Plan(std::move(part)));
}

DeleteFiles LiveDeleteFiles(const TableMetadata& table, const ManifestSet& state,
                            const ScanOptions& options) {
  DeleteFiles deletes =
      CollectLiveFiles(table, state, ManifestsOf(state, ManifestContent::kDeletes), options);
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
