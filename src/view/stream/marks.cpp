#include "view/stream/marks.h"

#include <utility>

#include "plan/calls.h"
#include "plan/functions/function.h"
#include "plan/walk.h"

namespace freshet::view {

using plan::ExprPtr;
using plan::JoinKind;
using plan::NodePtr;

MarkedRows MarkCarrier::CarryToRoot(const NodePtr& root) {
  return keeps_deletes_ ? Carry(root) : RefusingDeletes(Carry(root));
}

MarkedRows MarkCarrier::Carry(const NodePtr& node) {
  if (node->As<plan::Scan>()) return mark_scan_(node);
  plan::Operator op = node->op;
  plan::ChangeExprs(op, [&](ExprPtr& expr) { expr = InSubqueries(expr); });
  if (auto* join = std::get_if<plan::Join>(&op)) return ThroughJoin(*node, std::move(*join));
  const auto* set = node->As<plan::SetOperation>();
  if (set && set->kind == plan::SetKind::kUnion && set->all) return ThroughUnion(*node);
  if (node->inputs.size() == 1) return ThroughOneInput(*node, std::move(op));
  std::vector<NodePtr> inputs = node->inputs;
  for (NodePtr& input : inputs) input = Unmarked(input);
  return {plan::MakeNode(std::move(op), std::move(inputs), node->columns)};
}

// A row can follow only one side, and only one that is never padded or merely searched.
MarkedRows MarkCarrier::ThroughJoin(const plan::Node& node, plan::Join join) {
  MarkedRows left = Carry(node.inputs[0]), right = Carry(node.inputs[1]);
  const bool is_inner = join.kind == JoinKind::kInner;
  const bool follows_right = join.kind == JoinKind::kRight || (is_inner && !left.mark);
  MarkedRows &followed = follows_right ? right : left, &other = follows_right ? left : right;
  if (other.may_delete || join.kind == JoinKind::kFull) followed = RefusingDeletes(followed);
  other = RefusingDeletes(other);
  ExprPtr mark = followed.mark;
  if (mark && join.kind == JoinKind::kFull) {
    mark = plan::MakeCall("coalesce", {mark, plan::MakeInteger(1)});
  }
  return {plan::MakeNode(std::move(join), {left.rows, right.rows}), mark, followed.may_delete};
}

MarkedRows MarkCarrier::ThroughUnion(const plan::Node& node) {
  std::vector<NodePtr> inputs;
  inputs.reserve(node.inputs.size());
  bool has_mark = false, may_delete = false;
  for (const NodePtr& input : node.inputs) {
    const MarkedRows marked = Carry(input);
    has_mark |= marked.mark != nullptr;
    may_delete |= marked.may_delete;
    std::vector<plan::NamedExpr> items = plan::PassOn(input->columns);
    items.push_back(maker_.Name(marked.mark ? marked.mark : plan::MakeInteger(1)));
    inputs.push_back(plan::MakeProject(marked.rows, std::move(items)));
  }
  std::vector<plan::Column> columns = node.columns;
  const ExprPtr mark = plan::MakeColumn(columns.emplace_back(maker_.Make(kBigInt)));
  return {plan::MakeUnionAll(std::move(inputs), std::move(columns)), has_mark ? mark : nullptr,
          may_delete};
}

MarkedRows MarkCarrier::ThroughOneInput(const plan::Node& node, plan::Operator op) {
  MarkedRows marked = Carry(node.inputs.front());
  auto* sort = std::get_if<plan::Sort>(&op);
  const bool passes_deletes =
      sort ? keeps_deletes_ && !sort->limit && sort->offset == 0
           : node.As<plan::Filter>() || node.As<plan::Project>() || node.As<plan::Unnest>();
  if (!passes_deletes) marked = RefusingDeletes(marked);
  // A write takes effect in the order of its ORDER BY, but deletions come first all the same.
  if (sort && marked.may_delete) {
    sort->keys.insert(sort->keys.begin(),
                      {plan::MakeCall(">=", {marked.mark, plan::MakeInteger(0)})});
  }
  if (auto* project = std::get_if<plan::Project>(&op); project && marked.mark) {
    marked.mark = plan::MakeColumn(project->items.emplace_back(maker_.Name(marked.mark)).column);
  } else if (auto* groups = std::get_if<plan::Aggregate>(&op); groups && marked.mark) {
    groups->calls.push_back(plan::MakeAggregate("max", {marked.mark}, maker_.Make(kBigInt).id));
    marked.mark = plan::MakeCall(
        "coalesce", {plan::MakeColumn(groups->calls.back().column), plan::MakeInteger(1)});
  }
  marked.rows = plan::MakeNode(std::move(op), {marked.rows});
  return marked;
}

// As a column, so that DuckDB does not move the test before the query's own conditions.
MarkedRows MarkCarrier::RefusingDeletes(MarkedRows marked) {
  static const plan::Function kRefusal{
      .names = {"refuse_deletes"},
      .sql = Format("CASE WHEN $1 < 0 THEN freshet_fail({}, $2) = 0 ELSE true END",
                    static_cast<int>(ErrorKind::kInvalid)),
      .is_volatile = true};
  if (!marked.may_delete) return marked;
  const plan::NamedExpr passes = maker_.Name(plan::MakeTypedCall(
      &kRefusal, {marked.mark, plan::MakeLiteral(complaint_, kVarchar)}, kBoolean));
  return {
      plan::MakeFilter(plan::Extend(marked.rows, {&passes, 1}), plan::MakeColumn(passes.column)),
      marked.mark};
}

NodePtr MarkCarrier::Unmarked(const NodePtr& node) {
  return plan::Keep(RefusingDeletes(Carry(node)).rows, node->columns);
}

ExprPtr MarkCarrier::InSubqueries(const ExprPtr& expr) {
  return plan::ReplaceExprs(expr, [&](const ExprPtr& part) -> ExprPtr {
    if (!part->subquery) return nullptr;
    std::vector<ExprPtr> args = part->args;
    for (ExprPtr& arg : args) arg = InSubqueries(arg);
    return plan::MakeSubquery(part->kind, Unmarked(part->subquery), std::move(args));
  });
}

}  // namespace freshet::view
