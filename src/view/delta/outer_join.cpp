#include "view/delta/outer_join.h"

#include "view/delta/semi_join.h"

namespace freshet::view {

Rows OuterJoinChange(Evaluator& evaluator, const plan::Node& join) {
  using enum plan::JoinKind;
  Workspace& workspace = evaluator.workspace();
  const plan::Join& op = *join.As<plan::Join>();
  const JoinSides sides{join.inputs[0], join.inputs[1], op.condition};
  const Known affected = AffectedRows(evaluator, sides);
  std::vector<Rows> terms = {
      JoinLeftChange(evaluator, kLeft, sides),
      Joined(kInner, affected.rows, workspace.Read(evaluator.NetChange(sides.right)), op.condition),
      Padded(Flips(evaluator, kAnti, sides, affected), sides.right->columns)};
  if (op.kind == kFull) {
    terms.push_back(
        Padded(SemiJoinChange(evaluator, kAnti, {sides.right, sides.left, op.condition}),
               sides.left->columns));
  }
  return Sum(join.columns, terms, workspace.maker());
}

}  // namespace freshet::view
