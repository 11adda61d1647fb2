#include "view/step.h"

#include <algorithm>

#include "view/recompute.h"
#include "view/selection.h"

namespace freshet::view {
namespace {

using table::PartitionSet;

// Each commit lists the partitions still to build, so their number must not grow without bound.
constexpr size_t kFirstBuildSteps = 64;

// The partitions that share a source file with one of `seeds`.
PartitionSet Neighbours(const RefreshPlan& plan, const Step& seeds) {
  PartitionSet neighbours;
  for (const std::vector<LocatedFile>& files : plan.current) {
    for (const LocatedFile& file : files) {
      if (!file.partitions || file.partitions->size() < 2) continue;
      const auto is_fed = [&](const PartitionPlan* seed) {
        return file.partitions->contains(seed->partition);
      };
      if (std::ranges::any_of(seeds, is_fed))
        neighbours.insert(file.partitions->begin(), file.partitions->end());
    }
  }
  return neighbours;
}

std::vector<const table::PartitionFiles*> StoredIn(const CompiledView& view,
                                                   const table::PartitionedFiles& stored,
                                                   const PartitionSet& partitions) {
  std::vector<const table::PartitionFiles*> found;
  for (const auto& [partition, files] : stored) {
    if (partitions.contains(view.single_position ? Row() : partition)) found.push_back(&files);
  }
  return found;
}

std::vector<iceberg::DataFile> Merge(const CompiledView& view, std::span<const LocatedFile> files,
                                     const PartitionSet& partitions,
                                     std::vector<scan::Input> stored, const table::Sink& sink,
                                     work::Executor& executor, double share) {
  const Selection selection(view, view.scans.front(), files, partitions);
  const auto read = [&](scan::Reader& reader, const scan::Batch& batch) {
    return selection.Read(reader, batch);
  };
  return view.delta->Apply(read, selection.inputs(), std::move(stored), sink, executor, share);
}

std::string Label(const iceberg::SnapshotChange& change) {
  const auto is_data = [](const iceberg::DataFile& file) {
    return file.content == iceberg::FileContent::kData;
  };
  if (change.removed.empty() && std::ranges::all_of(change.added, is_data)) return "append";
  return std::ranges::any_of(change.added, is_data) ? "overwrite" : "delete";
}

}  // namespace

std::vector<Step> MakeSteps(const CompiledView& view, const RefreshPlan& plan) {
  Step left;
  for (const PartitionPlan& work : plan.work) left.push_back(&work);
  const bool is_sized = view.options.partitions_per_commit > 0;
  if (left.empty() || view.ReplacesColumns() || (!is_sized && !plan.is_first_build)) return {left};

  const size_t size =
      is_sized ? view.options.partitions_per_commit : (left.size() - 1) / kFirstBuildSteps + 1;
  std::vector<Step> steps;
  while (!left.empty()) {
    const auto end = left.begin() + static_cast<ptrdiff_t>(std::min(size, left.size()));
    Step& step = steps.emplace_back(left.begin(), end);
    left.erase(left.begin(), end);
    if (is_sized) continue;
    // Building these now saves reading the shared files again.
    const PartitionSet neighbours = Neighbours(plan, step);
    std::erase_if(left, [&](const PartitionPlan* work) {
      const bool joins = neighbours.contains(work->partition);
      if (joins) step.push_back(work);
      return joins;
    });
  }
  return steps;
}

iceberg::SnapshotChange RunStep(const CompiledView& view, const RefreshPlan& plan, const Step& step,
                                const table::PartitionedFiles& stored, const table::Sink& sink,
                                work::Executor& executor, SourceReads& reads) {
  std::map<std::optional<size_t>, PartitionSet> by_delta;
  PartitionSet replaced;
  for (const PartitionPlan* work : step) {
    if (!work->drops) by_delta[work->delta].insert(work->partition);
    if (!work->delta) replaced.insert(work->partition);
  }

  iceberg::SnapshotChange change;
  for (const table::PartitionFiles* files : StoredIn(view, stored, replaced)) {
    for (const scan::Input& input : files->data) change.removed.push_back(input.file());
    for (const iceberg::DataFilePtr& file : files->deletes) change.removed.push_back(*file);
  }
  for (const auto& [delta, partitions] : by_delta) {
    std::vector<scan::Input> to_merge;
    for (const table::PartitionFiles* files :
         StoredIn(view, stored, delta ? partitions : PartitionSet())) {
      to_merge.insert(to_merge.end(), files->data.begin(), files->data.end());
    }
    const auto files_of = [&](size_t scan) -> const auto& {
      return delta ? plan.changes[*delta] : plan.current[scan];
    };
    for (size_t i = 0; i < view.scans.size(); ++i) {
      reads.Add(*view.scans[i].source,
                Selection(view, view.scans[i], files_of(i), partitions).inputs());
    }
    const double share =
        static_cast<double>(partitions.size()) / static_cast<double>(plan.work.size());
    std::ranges::move(view.delta ? Merge(view, files_of(0), partitions, std::move(to_merge), sink,
                                         executor, share)
                                 : RecomputeQuery(view, plan, partitions, sink, executor, share),
                      std::back_inserter(change.added));
  }
  change.operation = Label(change);
  return change;
}

}  // namespace freshet::view
