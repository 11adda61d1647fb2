#include "plan/rewrite/builder.h"

#include <algorithm>
#include <utility>

#include "plan/calls.h"

namespace freshet::plan {

NamedExpr ColumnMaker::Name(ExprPtr expr, std::string name) {
  Column column = Make(expr->type, std::move(name));
  return {std::move(column), std::move(expr)};
}

ExprPtr MakeInteger(int64_t value) { return MakeLiteral(value, kBigInt); }

ExprPtr MakeNull(Type type) { return MakeLiteral({}, type); }

ExprPtr AreSame(ExprPtr a, ExprPtr b) {
  if (!a->type.IsSketch()) return MakeCall("<=>", {std::move(a), std::move(b)});
  return AreSame(MakeCast(std::move(a), kVarbinary), MakeCast(std::move(b), kVarbinary));
}

std::vector<ExprPtr> Refer(std::span<const Column> columns) {
  std::vector<ExprPtr> exprs;
  exprs.reserve(columns.size());
  for (const Column& column : columns) exprs.push_back(MakeColumn(column));
  return exprs;
}

std::vector<NamedExpr> PassOn(std::span<const Column> columns) {
  std::vector<NamedExpr> items;
  items.reserve(columns.size());
  for (const Column& column : columns) items.push_back({column, MakeColumn(column)});
  return items;
}

NodePtr Keep(const NodePtr& node, std::span<const Column> columns) {
  if (std::ranges::equal(node->columns, columns, {}, &Column::id, &Column::id)) return node;
  return MakeProject(node, PassOn(columns));
}

NodePtr Extend(const NodePtr& node, std::span<const NamedExpr> items) {
  if (items.empty()) return node;
  std::vector<NamedExpr> all = PassOn(node->columns);
  all.append_range(items);
  return MakeProject(node, std::move(all));
}

NodePtr Where(const NodePtr& node, const ExprPtr& condition) {
  return condition ? MakeFilter(node, condition) : node;
}

NodePtr MakeJoin(JoinKind kind, NodePtr left, NodePtr right, ExprPtr condition) {
  return MakeNode(Join{kind, std::move(condition)}, {std::move(left), std::move(right)});
}

NodePtr MakeUnionAll(std::vector<NodePtr> inputs, std::vector<Column> columns) {
  return MakeNode(SetOperation{SetKind::kUnion, true}, std::move(inputs), std::move(columns));
}

NodePtr MakeEmpty(std::vector<Column> columns) {
  return MakeNode(Values(), {}, std::move(columns));
}

bool IsEmpty(const Node& node) { return node.As<Values>() && node.As<Values>()->rows.empty(); }

NodePtr WithInputs(const Node& node, std::vector<NodePtr> inputs) {
  return MakeNode(node.op, std::move(inputs), node.columns);
}

}  // namespace freshet::plan
