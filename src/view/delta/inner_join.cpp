#include "view/delta/inner_join.h"

#include <algorithm>
#include <array>

#include "plan/rewrite/conditions.h"
#include "plan/walk.h"
#include "view/delta/join_block.h"
#include "view/delta/linear.h"

namespace freshet::view {
namespace {

using plan::NodePtr;

// The terms pair rows that never existed together, and then cancel. So what could fail on such a
// pair waits for that, unless nothing else would keep the join from being a cross product.
void PutOffRisks(JoinBlock& block) {
  if (std::ranges::count_if(block.conjuncts, plan::IsEquality) + 1 < std::ssize(block.inputs))
    return;
  std::erase_if(block.conjuncts, [&](const plan::ExprPtr& conjunct) {
    const bool waits = !plan::IsEquality(conjunct) && plan::CanFail(conjunct);
    if (waits) block.afterwards.push_back(conjunct);
    return waits;
  });
}

// When a one-row aggregate changes and no key leads from it, every row is joined again, twice.
void NoteSweep(Evaluator& evaluator, const JoinBlock& block, const plan::Node& join,
               const NodePtr& changed) {
  Tables& tables = evaluator.workspace().tables();
  const plan::Node& below = BelowLinear(*changed);
  if (!below.As<plan::Scan>() || tables.IsSource(below) || !evaluator.NetChange(changed).retracts ||
      tables.SizeOf(below).rows > 1 ||
      !EqualitiesOf(block.conjuncts, changed->columns, join.columns).empty()) {
    return;
  }
  evaluator.NoteWholeRead(join, "a value that all rows are joined with has changed");
}

}  // namespace

Rows InnerJoinChange(Evaluator& evaluator, const NodePtr& join) {
  Workspace& workspace = evaluator.workspace();
  JoinBlock block(join);
  std::vector<NodePtr> changed = block.inputs;
  std::erase_if(changed, [&](const NodePtr& input) { return evaluator.NetChange(input).empty(); });
  if (changed.empty()) return {plan::MakeEmpty(join->columns)};
  if (changed.size() > 1) PutOffRisks(block);
  for (const NodePtr& input : changed) NoteSweep(evaluator, block, *join, input);

  std::vector<NodePtr> taken = {changed.front()}, others = block.inputs;
  std::erase(others, changed.front());
  Known change = KnownOf(workspace, evaluator.NetChange(changed.front()));
  changed.erase(changed.begin());
  while (!changed.empty()) {
    NodePtr next = block.Nearest(workspace.tables(), change.columns, changed);
    if (EqualitiesOf(block.conjuncts, change.columns, next->columns).empty()) {
      next = block.Nearest(workspace.tables(), change.columns, others);
    }
    change = block.JoinAll(evaluator, std::move(change), {next}, Near);
    if (std::erase(changed, next) > 0) {
      const Known own = KnownOf(workspace, evaluator.NetChange(next));
      const std::array terms = {change.rows, block.JoinAll(evaluator, own, taken, OldNear).rows};
      change.rows = Sum(change.columns, terms, workspace.maker());
    }
    taken.push_back(next);
    std::erase(others, next);
  }
  change = block.JoinAll(evaluator, std::move(change), std::move(others), Near);
  Rows net = workspace.Read(workspace.Settle(change.rows, join->columns));
  if (block.afterwards.empty()) return net;
  return Apply(plan::Filter{plan::AllOf(block.afterwards)}, net, workspace.maker());
}

}  // namespace freshet::view
