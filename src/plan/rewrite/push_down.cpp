// Filter[p](Q(R)) = Q(Filter[p](R)), if Q works on each value of what p reads independently
//
// That is any column of a Project, a UNION ALL or an inner join, the left side of a left, semi or
// anti join, the keys of an Aggregate and the partition of a Window or a TopK. A volatile conjunct
// never moves.

#include <algorithm>
#include <utility>

#include "plan/clock.h"
#include "plan/definitions.h"
#include "plan/join_condition.h"
#include "plan/rewrite/conditions.h"
#include "plan/rewrite/rewrites.h"
#include "plan/walk.h"

namespace freshet::plan {
namespace {

using enum JoinKind;
using Conditions = std::vector<ExprPtr>;

// Each Project can multiply the size of a condition that passes it.
constexpr int kMaxAddedParts = 200;

NodePtr Push(const NodePtr& node, Conditions conditions);

// Moves the conditions that `picks` accepts to the end of `to`, in order.
void Move(Conditions& from, Conditions& to, const std::function<bool(const ExprPtr&)>& picks) {
  Conditions kept;
  for (ExprPtr& condition : from) (picks(condition) ? to : kept).push_back(std::move(condition));
  from = std::move(kept);
}

int CountParts(const ExprPtr& expr) {
  int parts = 0;
  VisitExprs(expr, [&](const Expr&) { ++parts; });
  return parts;
}

// The condition over what a Project's items or an Aggregate's keys are computed from, or null.
ExprPtr BelowItems(const Node& node, const ExprPtr& condition) {
  const Definitions values = DefinitionsOf(node, *node.inputs.front());
  const auto is_item = [&](ColumnId id) { return values.contains(id); };
  if (!std::ranges::all_of(ColumnsUsed(condition), is_item)) return nullptr;
  const ExprPtr below = SubstituteColumns(condition, values);
  const bool is_small = CountParts(below) <= CountParts(condition) + kMaxAddedParts;
  return is_small && !IsVolatile(below) ? below : nullptr;
}

// The condition as it is below a node with one input, or null if it must stay above.
ExprPtr Below(const Node& node, const ExprPtr& condition) {
  if (node.As<Project>()) return BelowItems(node, condition);
  // Below the others it would meet rows that they, or a filter above them, keep from it.
  if (CanFail(condition)) return nullptr;
  bool passes = false;
  if (const auto* aggregate = node.As<Aggregate>(); aggregate && !aggregate->keys.empty()) {
    return BelowItems(node, condition);
  } else if (const auto* window = node.As<Window>()) {
    passes = std::ranges::all_of(window->calls, [&](const WindowCall& call) {
      return DependsOnlyOn(condition, call.partition);
    });
  } else if (const auto* top = node.As<TopK>()) {
    passes = DependsOnlyOn(condition, top->partition);
  } else if (node.As<Unnest>()) {
    passes = UsesOnly(condition, IdsOf(node.inputs.front()->columns));
  }
  return passes ? condition : nullptr;
}

NodePtr PushThrough(const Node& node, const Conditions& conditions) {
  Conditions above;
  Conditions below;
  for (const ExprPtr& condition : conditions) {
    const ExprPtr lowered = Below(node, condition);
    (lowered ? below : above).push_back(lowered ? lowered : condition);
  }
  const NodePtr input = Push(node.inputs.front(), std::move(below));
  return Where(WithInputs(node, {input}), AllOf(std::move(above)));
}

NodePtr PushIntoUnion(const Node& node, const Conditions& conditions) {
  std::vector<NodePtr> inputs = node.inputs;
  for (NodePtr& input : inputs) {
    const Definitions values = DefinitionsOf(node, *input);
    Conditions own = conditions;
    for (ExprPtr& condition : own) condition = SubstituteColumns(condition, values);
    input = Push(input, std::move(own));
  }
  return WithInputs(node, std::move(inputs));
}

// Takes out of `conditions` what concerns one side alone, and adds what the rest imply about it.
Conditions TakeFor(const Node& side, Conditions& conditions) {
  const std::set<ColumnId> columns = IdsOf(side.columns);
  Conditions taken;
  Move(conditions, taken, [&](const ExprPtr& condition) {
    return UsesOnly(condition, columns) && !IsVolatile(condition);
  });
  for (const ExprPtr& condition : conditions) {
    if (ExprPtr implied = ImpliedFor(condition, columns)) taken.push_back(std::move(implied));
  }
  return taken;
}

// A Filter follows the clock more cheaply than a join, but must not take the join's last key.
void LiftClock(const Node& join, Conditions& on, Conditions& above) {
  const bool has_other_key = std::ranges::any_of(on, [&](const ExprPtr& condition) {
    return IsJoinKey(condition, join) && !ReadsClock(condition);
  });
  Move(on, above, [&](const ExprPtr& condition) {
    return ReadsClock(condition) && (has_other_key || !IsJoinKey(condition, join));
  });
}

NodePtr PushIntoJoin(const Node& node, const Join& join, Conditions above) {
  Conditions on = FactoredConjuncts(join.condition);
  if (join.kind == kInner) on.append_range(std::exchange(above, {}));
  Conditions left;
  Conditions right;
  if (join.kind == kInner || join.kind == kSemi) left = TakeFor(*node.inputs[0], on);
  if (join.kind != kFull) {
    left.append_range(TakeFor(*node.inputs[0], above));
    right = TakeFor(*node.inputs[1], on);
  }
  if (join.kind == kInner) LiftClock(node, on, above);
  return Where(MakeJoin(join.kind, Push(node.inputs[0], std::move(left)),
                        Push(node.inputs[1], std::move(right)), AllOf(std::move(on))),
               AllOf(std::move(above)));
}

NodePtr Push(const NodePtr& node, Conditions conditions) {
  if (const auto* filter = node->As<Filter>()) {
    Conditions own = FactoredConjuncts(filter->condition);
    Conditions fixed;
    Move(own, fixed, IsVolatile);
    own.append_range(conditions);
    return Where(Push(node->inputs.front(), std::move(own)), AllOf(std::move(fixed)));
  }
  if (node->inputs.empty()) return Where(node, AllOf(std::move(conditions)));
  if (const auto* join = node->As<Join>()) return PushIntoJoin(*node, *join, std::move(conditions));
  if (node->As<SetOperation>()) return PushIntoUnion(*node, conditions);
  return PushThrough(*node, conditions);
}

}  // namespace

NodePtr PushDownConditions(const NodePtr& root) { return Push(root, {}); }

}  // namespace freshet::plan
