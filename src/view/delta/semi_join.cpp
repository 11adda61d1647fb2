#include "view/delta/semi_join.h"

#include <array>

#include "plan/calls.h"
#include "plan/walk.h"

namespace freshet::view {
namespace {

using plan::JoinKind;

std::vector<Equality> KeysBetween(const JoinSides& sides, const plan::NodePtr& known,
                                  const plan::NodePtr& sought) {
  return EqualitiesOf(plan::Conjuncts(sides.condition), known->columns, sought->columns);
}

// The distinct rows whose weights add up to more than 0.
Rows Existing(const Rows& rows, std::span<const plan::Column> columns, plan::ColumnMaker& maker) {
  if (rows.empty() || rows.AreOnes()) return rows;
  const plan::AggregateCall count =
      plan::MakeAggregate("sum", {rows.weight}, maker.Make(kBigInt).id);
  return {plan::Where(plan::MakeAggregation(rows.node, {plan::PassOn(columns), {count}}),
                      plan::MakeCall(">", {plan::MakeColumn(count.column), plan::MakeInteger(0)}))};
}

}  // namespace

Rows JoinLeftChange(Evaluator& evaluator, JoinKind kind, const JoinSides& sides) {
  Known change = KnownOf(evaluator.workspace(), evaluator.NetChange(sides.left));
  const Rows right =
      Near(evaluator, sides.right, change, KeysBetween(sides, sides.left, sides.right));
  return Joined(kind, change.rows, right, sides.condition);
}

Known AffectedRows(Evaluator& evaluator, const JoinSides& sides) {
  Workspace& workspace = evaluator.workspace();
  Known change = KnownOf(workspace, evaluator.NetChange(sides.right));
  const Rows old =
      OldNear(evaluator, sides.left, change, KeysBetween(sides, sides.right, sides.left));
  const Rows affected = Joined(JoinKind::kSemi, old, change.rows, sides.condition);
  return KnownOf(workspace, workspace.Settle(affected, sides.left->columns));
}

Rows Flips(Evaluator& evaluator, JoinKind kind, const JoinSides& sides, Known affected) {
  if (affected.rows.empty()) return affected.rows;
  Workspace& workspace = evaluator.workspace();
  std::vector<plan::Column> compared = sides.right->columns;
  std::erase_if(compared, [&](const plan::Column& column) {
    return !sides.condition || !plan::ColumnsUsed(sides.condition).contains(column.id);
  });
  const std::vector<Equality> keys = KeysBetween(sides, sides.left, sides.right);
  const Rows near = Near(evaluator, sides.right, affected, keys);
  const Rows now = workspace.Read(workspace.Net(Matching(near, affected.rows, keys), compared));
  const std::array counts = {now, Negated(workspace.Read(evaluator.NetChange(sides.right)))};
  const Rows before =
      Existing(Sum(compared, counts, workspace.maker()), compared, workspace.maker());
  const std::array terms = {Joined(kind, affected.rows, now, sides.condition),
                            Negated(Joined(kind, affected.rows, before, sides.condition))};
  return Sum(sides.left->columns, terms, workspace.maker());
}

Rows SemiJoinChange(Evaluator& evaluator, JoinKind kind, const JoinSides& sides) {
  const std::array terms = {JoinLeftChange(evaluator, kind, sides),
                            Flips(evaluator, kind, sides, AffectedRows(evaluator, sides))};
  return Sum(sides.left->columns, terms, evaluator.workspace().maker());
}

}  // namespace freshet::view
