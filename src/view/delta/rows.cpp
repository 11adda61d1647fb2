#include "view/delta/rows.h"

#include <algorithm>

#include "plan/calls.h"

namespace freshet::view {
namespace {

using plan::JoinKind;

plan::ExprPtr Product(const plan::ExprPtr& a, const plan::ExprPtr& b) {
  return plan::MakeStrictCast(plan::MakeCall("*", {a, b}), kBigInt);
}

}  // namespace

bool Rows::AreOnes() const { return weight->IsLiteral() && weight->value == Value(int64_t{1}); }

Rows Negated(const Rows& rows) {
  if (rows.AreOnes()) return {rows.node, plan::MakeInteger(-1)};
  return {rows.node, Product(rows.weight, plan::MakeInteger(-1))};
}

Rows Apply(const plan::Operator& op, const Rows& rows, plan::ColumnMaker& maker) {
  if (rows.empty()) return {plan::MakeEmpty(plan::MakeNode(op, {rows.node})->columns)};
  const auto* project = std::get_if<plan::Project>(&op);
  if (!project || rows.weight->IsLiteral()) return {plan::MakeNode(op, {rows.node}), rows.weight};
  std::vector<plan::NamedExpr> items = project->items;
  const plan::ExprPtr weight = plan::MakeColumn(items.emplace_back(maker.Name(rows.weight)).column);
  return {plan::MakeProject(rows.node, std::move(items)), weight};
}

Rows Sum(std::span<const plan::Column> columns, std::span<const Rows> terms,
         plan::ColumnMaker& maker) {
  std::vector<Rows> left(terms.begin(), terms.end());
  std::erase_if(left, [](const Rows& term) { return term.empty(); });
  std::vector<plan::Column> output(columns.begin(), columns.end());
  if (left.empty()) return {plan::MakeEmpty(std::move(output))};
  if (left.size() == 1) return left.front();

  const bool are_ones = std::ranges::all_of(left, &Rows::AreOnes);
  std::vector<plan::NodePtr> inputs;
  inputs.reserve(left.size());
  for (const Rows& term : left) {
    std::vector<plan::NamedExpr> items = plan::PassOn(columns);
    if (!are_ones) items.push_back(maker.Name(term.weight));
    inputs.push_back(plan::MakeProject(term.node, std::move(items)));
  }
  if (are_ones) return {plan::MakeUnionAll(std::move(inputs), std::move(output))};
  const plan::ExprPtr weight = plan::MakeColumn(output.emplace_back(maker.Make(kBigInt)));
  return {plan::MakeUnionAll(std::move(inputs), std::move(output)), weight};
}

Rows Joined(JoinKind kind, const Rows& left, const Rows& right, const plan::ExprPtr& condition) {
  const plan::NodePtr join = plan::MakeJoin(kind, left.node, right.node, condition);
  const bool needs_match = kind == JoinKind::kInner || kind == JoinKind::kSemi;
  if (left.empty() || (right.empty() && needs_match)) return {plan::MakeEmpty(join->columns)};
  if (right.empty()) return kind == JoinKind::kAnti ? left : Padded(left, right.node->columns);
  if (kind != JoinKind::kInner || right.AreOnes()) return {join, left.weight};
  return {join, left.AreOnes() ? right.weight : Product(left.weight, right.weight)};
}

Rows Padded(const Rows& rows, std::span<const plan::Column> columns) {
  std::vector<plan::NamedExpr> nulls;
  nulls.reserve(columns.size());
  for (const plan::Column& column : columns) nulls.push_back({column, plan::MakeNull(column.type)});
  const plan::NodePtr padded = plan::Extend(rows.node, nulls);
  return rows.empty() ? Rows{plan::MakeEmpty(padded->columns)} : Rows{padded, rows.weight};
}

}  // namespace freshet::view
