#include "view/cost.h"

#include <algorithm>
#include <cstdlib>

namespace freshet::view {
namespace {

// How many rows of these files each partition may get.
class RowEstimate {
 public:
  void Add(std::span<const LocatedFile> files) {
    for (const LocatedFile& file : files) {
      const int64_t rows = file.change.file->record_count;
      if (!file.partitions) {
        anywhere_ += rows;
        continue;
      }
      for (const Row& partition : *file.partitions) rows_[partition] += rows;
    }
  }

  int64_t Of(const Row& partition) { return anywhere_ + rows_[partition]; }

 private:
  int64_t anywhere_ = 0;
  std::map<Row, int64_t> rows_;
};

// The rows that are certain to be gone. A file that was rewritten may have changed in a single one.
int64_t RowsLost(const std::vector<LocatedFile>& changes) {
  int64_t lost = 0;
  std::set<std::pair<std::string_view, int64_t>> before, after;
  for (const LocatedFile& located : changes) {
    const iceberg::FileChange& change = located.change;
    lost += change.file->record_count * (change.before.has_value() - change.after.has_value());
    for (const auto& file : change.before.OrEmpty()) {
      if (before.insert(file->Identity()).second) lost -= file->record_count;
    }
    for (const auto& file : change.after.OrEmpty()) {
      if (after.insert(file->Identity()).second) lost += file->record_count;
    }
  }
  return std::max<int64_t>(lost, 0);
}

}  // namespace

std::map<Row, Costs> EstimateCosts(const CompiledView& view, SourceFiles& files,
                                   const SourceChanges& changes,
                                   const table::PartitionSet& partitions) {
  std::vector<RowEstimate> current;
  std::map<Row, Costs> costs;
  for (const ViewScan& scan : view.scans) {
    RowEstimate& rows = current.emplace_back();
    files.VisitCurrent(scan, &partitions, [&](const auto& part) { rows.Add(part); });
    for (const Row& partition : partitions) costs[partition].recompute += rows.Of(partition);
  }
  for (size_t i = 0; i < view.scans.size(); ++i) {
    RowEstimate changed;
    changed.Add(changes.files[i]);
    const auto lost = static_cast<double>(RowsLost(changes.files[i]));
    const auto live = static_cast<double>(SizeOfTable(files.Manifests(*view.scans[i].source)).rows);
    const double share = lost / std::max(lost + live, 1.0);
    for (auto& [partition, cost] : costs) {
      const auto others = static_cast<double>(cost.recompute - current[i].Of(partition));
      cost.delta += changed.Of(partition) + static_cast<int64_t>(2 * share * others);
    }
  }
  return costs;
}

}  // namespace freshet::view
