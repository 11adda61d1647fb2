#include "view/planner.h"

#include <algorithm>
#include <ranges>

#include "view/drift.h"
#include "view/lake/audit.h"
#include "view/lifetime.h"

namespace freshet::view {
namespace {

using table::PartitionSet;

class Planner {
 public:
  Planner(const CompiledView& view, const PlanRequest& request, work::Executor& executor)
      : view_(view),
        request_(request),
        chosen_(ReadPartitionChoice(request.refresh.partitions, view.view.definition.partition_by,
                                    *view.table)),
        executor_(executor) {
    if ((view.single_position || view.ReplacesColumns()) && NamesPartitions()) {
      chosen_ = [](const Row&) { return true; };
      plan_.note = "the whole view was refreshed, as its partitions cannot be computed apart";
    }
  }

  RefreshPlan Run(SourceReads& reads) {
    Positions before = PositionsToStartFrom();
    const bool may_spread = !request_.is_dry_run;
    plan_.audit = Audit(view_, before, executor_, may_spread);
    plan_.positions.ledger = before.ledger;
    plan_.start = before.head;
    plan_.side_tables = OpenSideTables(view_, before, request_.setbacks.has_lost_state);
    plan_.files =
        std::make_shared<SourceFiles>(view_, plan_.side_tables, executor_, reads, may_spread);
    const Position& head = plan_.positions.head = view_.CurrentPosition();
    plan_.positions_moved = head.sources != before.head.sources ||
                            head.signature != before.head.signature ||
                            head.indirect != before.head.indirect || !plan_.audit.empty();
    ExamineAll(before);
    for (const Row& partition : request_.refresh.force ? AllPartitions() : PartitionSet()) {
      if (chosen_(partition)) work_[partition] = {.partition = partition, .reason = "FORCE"};
    }
    ApplyLifetimes(before.retired);
    ListFilesToRecompute();
    for (auto& [partition, work] : std::views::reverse(work_))
      plan_.work.push_back(std::move(work));
    if (work_.empty()) plan_.note = WhyNoWork();
    if (!request_.is_dry_run && (plan_.positions_moved || !work_.empty()))
      plan_.files->SaveManifests(copies_are_sound_ ? before : Positions());
    return std::move(plan_);
  }

 private:
  bool NamesPartitions() const {
    return !std::holds_alternative<std::monostate>(request_.refresh.partitions);
  }

  const PartitionSet& AllPartitions() { return plan_.files->AllPartitions(); }

  Positions PositionsToStartFrom() const {
    Positions before = LoadPositions(*view_.table);
    // Forcing everything needs nothing from the past, which may be what is broken.
    if (ForcesAll(request_.refresh) && before.head.rebuild_reason.empty())
      return {{.rebuild_reason = "FORCE"}};
    // A new meaning of a logical view can leave the partitions no way to be refreshed apart.
    if (view_.single_position) {
      std::erase_if(before.lagging,
                    [](const Lagging& group) { return !group.partitions.contains(Row()); });
    }
    return before;
  }

  std::string WhyNoWork() const {
    const bool any_stale = std::ranges::any_of(
        plan_.positions.lagging, [](const Lagging& group) { return !group.partitions.empty(); });
    if (NamesPartitions() || any_stale) return "no partition that this refresh covers is stale";
    return plan_.skipped_compactions > 0 ? "the only changes were compactions"
                                         : "nothing that the view reads has changed";
  }

  void ExamineAll(const Positions& before) {
    PartitionSet lagging = before.retired;
    for (const Lagging& group : before.lagging) {
      lagging.insert(group.partitions.begin(), group.partitions.end());
      if (std::ranges::none_of(group.partitions, chosen_)) {
        plan_.positions.lagging.push_back(group);
        continue;
      }
      plan_.positions_moved = true;
      Examine(
          group.position, [&] { return group.partitions; },
          [&](const Row& partition) { return group.partitions.contains(partition); });
    }
    Examine(
        before.head, [&] { return AllPartitions(); },
        [&](const Row& partition) { return !lagging.contains(partition); });
  }

  // Handles the partitions at one position: those of `candidates` that `is_here` accepts.
  void Examine(const Position& position, const std::function<PartitionSet()>& candidates,
               const PartitionFilter& is_here) {
    Drift drift = FindDrift(view_, request_, position, candidates, plan_);
    copies_are_sound_ &= !drift.has_unsound_copies;
    if (!drift.everything.empty()) {
      drift.touched.clear();
      for (const Row& partition : candidates()) {
        drift.touched[partition] = {.partition = partition, .reason = drift.everything};
      }
    }
    Lagging& stale = plan_.positions.lagging.emplace_back(position);
    for (auto& [partition, work] : drift.touched) {
      if (!is_here(partition)) continue;
      stale.partitions.insert(partition);
      if (!chosen_(partition)) continue;
      work_[partition] = std::move(work);
      plan_.is_first_build |= position.rebuild_reason == kFirstBuild;
    }
  }

  // Retires partitions, brings back those that the retention covers again, and leaves old ones to
  // refreshes that someone asks for.
  void ApplyLifetimes(const PartitionSet& was_retired) {
    const PartitionOptions& options = view_.options.partitions;
    if (options == PartitionOptions() && was_retired.empty()) return;
    const PartitionSet& stored = plan_.files->StoredPartitions();
    PartitionSet known = stored;
    known.insert(was_retired.begin(), was_retired.end());
    for (const Lagging& group : plan_.positions.lagging)
      known.insert(group.partitions.begin(), group.partitions.end());
    const PartitionSet& retired = plan_.positions.retired =
        FindRetired(view_, known, view_.bound.environment.now, executor_);
    plan_.positions_moved |= retired != was_retired;

    Lagging& back =
        plan_.positions.lagging.emplace_back(Position{"the view's retention covers it again"});
    for (const Row& partition : was_retired) {
      if (retired.contains(partition)) continue;
      back.partitions.insert(partition);
      if (chosen_(partition))
        work_[partition] = {.partition = partition, .reason = back.position.rebuild_reason};
    }
    if (!request_.refresh.is_manual && options.newest_refreshed > 0 &&
        view_.options.mode != RefreshMode::kIncremental && !view_.ReplacesColumns()) {
      for (const Row& partition :
           known | std::views::reverse | std::views::drop(options.newest_refreshed)) {
        work_.erase(partition);
      }
    }
    for (const Row& partition : retired) {
      for (Lagging& group : plan_.positions.lagging) group.partitions.erase(partition);
      work_.erase(partition);
      if (!stored.contains(partition)) continue;
      work_[partition] = {
          .partition = partition, .reason = "outside the view's retention", .drops = true};
    }
  }

  void ListFilesToRecompute() {
    PartitionSet partitions;
    for (const auto& [partition, work] : work_) {
      if (!work.delta && !work.drops) partitions.insert(partition);
    }
    plan_.current.resize(view_.scans.size());
    for (size_t i = 0; i < view_.scans.size() && !partitions.empty(); ++i) {
      plan_.current[i] = plan_.files->Current(view_.scans[i], &partitions);
    }
  }

  const CompiledView& view_;
  const PlanRequest& request_;
  PartitionFilter chosen_;
  work::Executor& executor_;
  RefreshPlan plan_;
  std::map<Row, PartitionPlan> work_;
  bool copies_are_sound_ = true;
};

}  // namespace

bool ForcesAll(const RefreshRequest& request) {
  return request.force && std::holds_alternative<std::monostate>(request.partitions);
}

RefreshPlan PlanRefresh(const CompiledView& view, const PlanRequest& request,
                        work::Executor& executor, SourceReads& reads) {
  return Planner(view, request, executor).Run(reads);
}

std::vector<iceberg::DataFilePtr> OldFiles(const iceberg::FileChange& change) {
  if (!change.before) return {};
  std::vector<iceberg::DataFilePtr> files = *change.before;
  if (!change.after) files.push_back(change.file);
  return files;
}

}  // namespace freshet::view
