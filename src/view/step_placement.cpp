#include "view/step_placement.h"

#include <algorithm>
#include <exception>
#include <map>
#include <optional>
#include <utility>

#include "view/planner.h"
#include "view/selection.h"

namespace freshet::view {
namespace {

// A fingerprint, which does not compress, and a few counters.
constexpr int64_t kBytesPerStoredKey = 32;

struct MovedToCluster : std::exception {};

// What the cluster could take off this machine, if at most so much of each row is read.
int64_t SharedBytes(std::span<const scan::Input> files, const work::Executor& executor,
                    std::optional<int64_t> bytes_per_row = {}) {
  int64_t bytes = 0;
  for (const scan::Input& input : files) {
    const iceberg::DataFile& file = input.file();
    if (!executor.IsShared(file.path)) continue;
    bytes += bytes_per_row ? std::min(file.size_bytes, file.record_count * *bytes_per_row)
                           : file.size_bytes;
  }
  return bytes;
}

}  // namespace

void PlaceRefresh(const CompiledView& view, const RefreshPlan& plan, work::Executor& executor) {
  if (!executor.has_cluster()) return;
  std::map<std::optional<size_t>, table::PartitionSet> by_delta;
  for (const PartitionPlan& work : plan.work) {
    if (!work.drops) by_delta[work.delta].insert(work.partition);
  }
  if (by_delta.empty()) return;
  int64_t bytes = 0;
  for (const auto& [delta, partitions] : by_delta) {
    const auto& files = delta ? plan.changes[*delta].files : plan.current;
    for (size_t i = 0; i < view.scans.size(); ++i)
      bytes += SharedBytes(Selection(view, view.scans[i], files[i], partitions).inputs(), executor);
  }
  executor.Place(bytes);
}

std::vector<iceberg::DataFile> StepPlacement::Run(const Stage& stage,
                                                  const std::function<void()>& forget) {
  const int64_t earlier_bytes = bytes_;
  began_here_ = !executor_.is_spread();
  try {
    return stage();
  } catch (const MovedToCluster&) {
    began_here_ = false;
    bytes_ = earlier_bytes;
  }
  forget();
  return stage();
}

void StepPlacement::WillRead(std::span<const scan::Input> files) {
  if (executor_.has_cluster()) Add(SharedBytes(files, executor_));
}

void StepPlacement::WillScanKeys(std::span<const scan::Input> stored) {
  if (executor_.has_cluster()) Add(SharedBytes(stored, executor_, kBytesPerStoredKey));
}

void StepPlacement::StartOverIfMoved() const {
  if (began_here_ && executor_.is_spread()) throw MovedToCluster();
}

void StepPlacement::Add(int64_t bytes) {
  bytes_ += bytes;
  executor_.Place(bytes_);
  StartOverIfMoved();
}

}  // namespace freshet::view
