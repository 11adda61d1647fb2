#include "view/explain.h"

#include <algorithm>

#include "base/clock.h"
#include "view/explain_operators.h"
#include "view/explain_sources.h"
#include "view/lake/lake_table.h"
#include "view/plan_report.h"
#include "view/remade_sources.h"
#include "view/upstream.h"
#include "view/wording.h"

namespace freshet::view {
namespace {

using Lines = std::vector<std::string>;

void AddSection(const char* title, const Lines& body, Lines& lines) {
  if (body.empty()) return;
  lines.append_range(Lines{"", title});
  for (const std::string& line : body) lines.push_back("  " + line);
}

Lines ExplainUpstream(catalog::Catalogs& catalogs, const CompiledView& view, bool cascades) {
  Lines lines;
  try {
    RequireOneState(catalogs, view.view, view.bound, {});
    if (!cascades) return lines;
  } catch (const MixedStates& mixed) {
    lines.push_back(Format("needed, because {}", mixed.how()));
  }
  const UpstreamPlan plan = PlanUpstream(catalogs, view.view, cascades);
  if (plan.views.empty()) return lines;
  const auto name = [](const UpstreamPlan::Item& item) {
    return item.view.FullName() +
           (item.view.definition.inactive_reason.empty() ? "" : " (inactive, so this would fail)");
  };
  lines.push_back("refreshed first: " + Join(plan.views, ", ", name));
  lines.emplace_back("what follows takes these views as they are now");
  return lines;
}

// The partitions that are treated alike for the same reason.
Lines ExplainChoice(const CompiledView& view, const RefreshPlan& plan,
                    const Report::Choice& choice) {
  Lines lines = {
      Format("{}: {}", choice.strategy,
             view.single_position ? "the whole view" : DescribePartitions(choice.partitions)),
      "  reason: " + choice.reason};
  std::optional<Costs> total;
  for (const PartitionPlan& work : plan.work) {
    if (work.reason != choice.reason || !work.costs) continue;
    const Costs sum = total.value_or(Costs());
    total = {sum.delta + work.costs->delta, sum.recompute + work.costs->recompute};
  }
  if (total) {
    lines.push_back(Format("  estimated rows read: {} by delta, {} by recomputing", total->delta,
                           total->recompute));
  }
  return lines;
}

Lines ExplainChoices(const CompiledView& view, const RefreshPlan& plan) {
  Report report;
  DescribePlan(view, plan, report);
  Lines lines;
  if (!plan.audit.empty()) lines.push_back("note: " + plan.audit);
  if (!plan.note.empty()) lines.push_back((plan.work.empty() ? "skip: " : "note: ") + plan.note);
  for (const Report::Choice& choice : report.choices)
    lines.append_range(ExplainChoice(view, plan, choice));

  table::PartitionSet left;
  for (const Lagging& group : plan.positions.lagging) left.insert_range(group.partitions);
  for (const PartitionPlan& work : plan.work) left.erase(work.partition);
  Lines names;
  names.reserve(left.size());
  for (auto it = left.rbegin(); it != left.rend(); ++it) names.push_back(NameOf(view, {*it}));
  if (!names.empty()) lines.push_back("left stale: " + DescribePartitions(names));
  return lines;
}

Lines ExplainPlan(const CompiledView& view, const RefreshPlan& plan,
                  const std::set<std::string>& changed) {
  if (!view.AppliesDeltas())
    return {"no delta plan is used, as " + view.WhyNoDeltas(), "what is stale is recomputed"};
  const bool has_delta =
      std::ranges::any_of(plan.work, [](const auto& work) { return work.delta.has_value(); });
  Lines lines;
  if (!plan.work.empty() && !has_delta)
    lines.emplace_back("this refresh applies no delta; one that does uses these rules");
  lines.append_range(ExplainOperators(*view.delta, changed, !plan.work.empty()));
  return lines;
}

}  // namespace

Lines ExplainRefresh(catalog::Catalogs& catalogs, const View& described,
                     const RefreshRequest& request, work::Executor& executor) {
  const catalog::TablePtr table = LoadView(catalogs, described.id);
  BoundView bound = RebindView(catalogs, described.definition, NowMicros());
  if (!ForcesAll(request)) RequirePublishedSources(bound, *table->metadata);
  const CompiledView view(described, table->metadata, std::move(bound));
  view.CheckOptions();
  SourceReads reads;
  const RefreshPlan plan =
      PlanRefresh(view, {.refresh = request, .is_dry_run = true}, executor, reads);
  const SourceHistory sources = ExplainSources(view, LoadPositions(*view.table), executor.stop());

  Lines lines = {Format("Refresh of {}, with refresh_mode {}", described.FullName(),
                        RefreshModeName(view.options.mode))};
  AddSection("Upstream views", ExplainUpstream(catalogs, view, request.cascades), lines);
  AddSection("Sources", sources.lines, lines);
  AddSection("Choice", ExplainChoices(view, plan), lines);
  AddSection("Operators", ExplainPlan(view, plan, sources.changed), lines);
  return lines;
}

}  // namespace freshet::view
