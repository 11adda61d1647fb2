#include "view/plan_report.h"

#include <algorithm>

namespace freshet::view {
namespace {

std::string SnapshotText(const SourceState* state) {
  return state && state->snapshot_id ? std::to_string(*state->snapshot_id) : "MIN";
}

}  // namespace

std::string NameOf(const CompiledView& view, const PartitionPlan& work) {
  return view.single_position ? view.view.name : PartitionName(*view.table, work.partition);
}

void DescribePlan(const CompiledView& view, const RefreshPlan& plan, Report& report) {
  for (const SourceState& source : plan.positions.head.sources) {
    report.versions[source.name] = {SnapshotText(plan.start.FindSource(source.name)),
                                    SnapshotText(&source)};
  }
  report.note = plan.audit + (plan.audit.empty() || plan.note.empty() ? "" : "; ") + plan.note;
  report.skipped_compactions = plan.skipped_compactions;
  for (const PartitionPlan& work : plan.work) {
    const std::string name = NameOf(view, work);
    auto choice = std::ranges::find(report.choices, work.reason, &Report::Choice::reason);
    if (choice == report.choices.end()) {
      choice = report.choices.insert(choice, {work.Strategy(), work.reason});
    }
    choice->partitions.push_back(name);
    report.partitions.push_back(name);
    report.pending.push_back(name);
  }
  const bool is_whole = view.single_position || view.options.mode == RefreshMode::kFull;
  report.mode_of_recomputing = RefreshModeName(is_whole ? RefreshMode::kFull : RefreshMode::kPct);
  const bool only_deltas =
      std::ranges::all_of(plan.work, [](const auto& work) { return work.delta || work.drops; });
  report.mode = view.AppliesDeltas() && only_deltas ? RefreshModeName(RefreshMode::kIncremental)
                                                    : report.mode_of_recomputing;
}

}  // namespace freshet::view
