// (A cross join B) join C = (A join C) join B

#include "plan/rewrite/join_order.h"

#include <algorithm>
#include <utility>

#include "plan/join_condition.h"
#include "plan/rewrite/conditions.h"
#include "plan/rewrite/rewrites.h"
#include "plan/walk.h"

namespace freshet::plan {
namespace {

struct InnerJoins {
  std::vector<NodePtr> inputs;
  std::vector<ExprPtr> conjuncts;
  bool has_cross_join = false;

  // The same joins, over reordered inputs.
  NodePtr Add(const NodePtr& node) {
    const auto* join = node->As<Join>();
    if (!join || join->kind != JoinKind::kInner) return inputs.emplace_back(AvoidCrossJoins(node));
    const std::vector<ExprPtr> own = Conjuncts(join->condition);
    has_cross_join |=
        std::ranges::none_of(own, [&](const ExprPtr& test) { return IsJoinKey(test, *node); });
    conjuncts.append_range(own);
    return WithInputs(*node, {Add(node->inputs[0]), Add(node->inputs[1])});
  }

  bool Leads(const Node& from, const Node& to) const {
    return std::ranges::any_of(conjuncts, [&](const ExprPtr& test) {
      return IsEquality(test) && ComparedTerms(*test, from.columns, to.columns);
    });
  }

  NodePtr Reordered() {
    // One that nothing leads to, such as a single row of totals, is best joined last.
    auto next = std::ranges::find_if(inputs, [&](const NodePtr& input) {
      return std::ranges::any_of(
          inputs, [&](const NodePtr& other) { return other != input && Leads(*input, *other); });
    });
    NodePtr rows;
    while (!inputs.empty()) {
      if (next == inputs.end()) next = inputs.begin();
      rows = rows ? Joined(rows, *next) : *next;
      inputs.erase(next);
      next =
          std::ranges::find_if(inputs, [&](const NodePtr& input) { return Leads(*rows, *input); });
    }
    return rows;
  }

  // Takes the conjuncts that come into reach. A volatile one waits for the last join.
  NodePtr Joined(const NodePtr& left, const NodePtr& right) {
    std::set<ColumnId> columns = IdsOf(left->columns);
    columns.merge(IdsOf(right->columns));
    std::vector<ExprPtr> taken;
    std::erase_if(conjuncts, [&](const ExprPtr& test) {
      const bool is_due = inputs.size() == 1 || (UsesOnly(test, columns) && !IsVolatile(test));
      if (is_due) taken.push_back(test);
      return is_due;
    });
    return MakeJoin(JoinKind::kInner, left, right, AllOf(std::move(taken)));
  }
};

}  // namespace

NodePtr AvoidCrossJoins(const NodePtr& root) {
  if (const auto* join = root->As<Join>(); join && join->kind == JoinKind::kInner) {
    InnerJoins joins;
    NodePtr same = joins.Add(root);
    if (!joins.has_cross_join || joins.inputs.size() == 2) return same;
    return Keep(joins.Reordered(), root->columns);
  }
  if (root->inputs.empty()) return root;
  std::vector<NodePtr> inputs = root->inputs;
  for (NodePtr& input : inputs) input = AvoidCrossJoins(input);
  return WithInputs(*root, std::move(inputs));
}

}  // namespace freshet::plan
