// Works from the inside out. A subquery's own subqueries are joins by the time it is reached.

#include "plan/rewrite/subqueries.h"

#include <algorithm>
#include <utility>

#include "plan/calls.h"
#include "plan/rewrite/projections.h"
#include "plan/rewrite/subquery/joiner.h"
#include "plan/rewrite/subquery/outer_rows.h"
#include "plan/walk.h"

namespace freshet::plan {
namespace {

// Takes out the conjuncts that have a subquery.
std::vector<ExprPtr> TakeSubqueries(ExprPtr& condition) {
  std::vector<ExprPtr> plain, taken;
  for (ExprPtr& conjunct : Conjuncts(condition)) {
    (HasSubquery(conjunct) ? taken : plain).push_back(std::move(conjunct));
  }
  condition = AllOf(std::move(plain));
  return taken;
}

NodePtr Require(const NodePtr& input, const std::vector<ExprPtr>& conjuncts, ColumnMaker& maker) {
  SubqueryJoiner joiner(input, maker);
  for (const ExprPtr& conjunct : conjuncts) joiner.Require(conjunct);
  return joiner.node();
}

NodePtr FromFilter(const Node& node, ColumnMaker& maker) {
  ExprPtr plain = node.As<Filter>()->condition;
  const std::vector<ExprPtr> conjuncts = TakeSubqueries(plain);
  return Require(Where(node.inputs[0], plain), conjuncts, maker);
}

NodePtr FromInnerJoin(const Node& node, ColumnMaker& maker) {
  ExprPtr plain = node.As<Join>()->condition;
  const std::vector<ExprPtr> conjuncts = TakeSubqueries(plain);
  return Require(MakeNode(Join{JoinKind::kInner, plain}, node.inputs), conjuncts, maker);
}

// For a subquery that needs both inputs. The distinct values for which the condition holds are
// found by an inner join, and then link the inputs by equalities.
NodePtr ThroughMatches(const Node& node, ColumnMaker& maker) {
  const auto& [kind, condition] = *node.As<Join>();
  const std::set<ColumnId> used = ColumnsUsed(condition);
  Aggregate distinct;
  std::vector<ExprPtr> links[2];
  for (size_t side = 0; side < 2; ++side) {
    for (const Column& column : node.inputs[side]->columns) {
      if (!used.contains(column.id)) continue;
      const NamedExpr& key = distinct.keys.emplace_back(maker.Name(MakeColumn(column)));
      links[side].push_back(AreSame(key.expr, MakeColumn(key.column)));
    }
  }
  NodePtr matches = MakeAggregation(FromInnerJoin(node, maker), std::move(distinct));
  const bool keeps_right = kind == JoinKind::kRight || kind == JoinKind::kFull;
  if (keeps_right) {
    // Padding must not match a left row's NULLs.
    const NamedExpr is_match = maker.Name(MakeLiteral(true, kBoolean));
    matches = Extend(matches, {&is_match, 1});
    links[0].push_back(MakeColumn(is_match.column));
  }
  const NodePtr right = MakeJoin(keeps_right ? JoinKind::kLeft : JoinKind::kInner, node.inputs[1],
                                 matches, AllOf(std::move(links[1])));
  return MakeJoin(kind, node.inputs[0], right, AllOf(std::move(links[0])));
}

// Each subquery is joined to the input whose columns it uses.
NodePtr FromOtherJoin(const Node& node, ColumnMaker& maker) {
  const auto& [kind, condition] = *node.As<Join>();
  SubqueryJoiner left(node.inputs[0], maker), right(node.inputs[1], maker);
  const ExprPtr replaced = ReplaceExprs(condition, [&](const ExprPtr& part) -> ExprPtr {
    if (!part->subquery) return nullptr;
    if (!Mentions(part, *node.inputs[0])) return right.Replace(part);
    return Mentions(part, *node.inputs[1]) ? part : left.Replace(part);
  });
  if (HasSubquery(replaced)) return ThroughMatches(node, maker);
  return MakeJoin(kind, left.node(), right.node(), replaced);
}

NodePtr FromUnary(const Node& node, ColumnMaker& maker) {
  SubqueryJoiner joiner(node.inputs[0], maker);
  Operator op = node.op;
  ChangeExprs(op, [&](ExprPtr& expr) { expr = joiner.Replace(expr); });
  return MakeNode(std::move(op), {joiner.node()});
}

// The result has at least the node's columns.
NodePtr FromOperator(const Node& node, ColumnMaker& maker) {
  if (node.As<Values>()) return RemoveSubqueries(ValuesAsProjections(node, maker), maker);
  if (node.As<Filter>()) return FromFilter(node, maker);
  const auto* join = node.As<Join>();
  if (!join) return FromUnary(node, maker);
  return join->kind == JoinKind::kInner ? FromInnerJoin(node, maker) : FromOtherJoin(node, maker);
}

}  // namespace

NodePtr RemoveSubqueries(const NodePtr& root, ColumnMaker& maker) {
  return ReplaceNodes(root, [&](const NodePtr& node) {
    if (std::ranges::none_of(ExprsOf(*node), HasSubquery)) return node;
    return Keep(FromOperator(*node, maker), node->columns);
  });
}

}  // namespace freshet::plan
