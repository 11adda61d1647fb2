#include "plan/rewrite/subquery/outer_rows.h"

#include <algorithm>
#include <utility>

#include "plan/calls.h"
#include "plan/rewrite/conditions.h"
#include "plan/walk.h"

namespace freshet::plan {
namespace {

// The conditions over the copies, but for those that then say nothing.
ExprPtr OverCopies(std::span<const ExprPtr> conditions, const Substitution& copies) {
  std::vector<ExprPtr> conjuncts;
  for (const ExprPtr& condition : conditions) {
    ExprPtr conjunct = SubstituteColumns(condition, copies);
    if (IsCall(*conjunct, "<=>") && SameExpr(conjunct->args[0], conjunct->args[1])) continue;
    conjuncts.push_back(std::move(conjunct));
  }
  return AllOf(std::move(conjuncts));
}

}  // namespace

OuterRows::OuterRows(NodePtr rows, NodePtr plain, ColumnMaker& maker)
    : rows_(std::move(rows)),
      plain_(std::move(plain)),
      ids_(IdsOf(rows_->columns)),
      maker_(maker) {}

std::set<ColumnId> OuterRows::UsedBy(std::span<const ExprPtr> exprs) const {
  std::set<ColumnId> used;
  for (const ExprPtr& expr : exprs) used.merge(ColumnsUsed(expr));
  std::erase_if(used, [&](ColumnId id) { return !ids_.contains(id); });
  return used;
}

std::set<ColumnId> OuterRows::UsedIn(const Node& tree) const {
  std::set<ColumnId> used;
  VisitNodes(tree, [&](const Node& node) { used.merge(UsedBy(ExprsOf(node))); });
  return used;
}

std::optional<OuterRows::Equality> OuterRows::Split(const ExprPtr& condition,
                                                    const Node& inner) const {
  if (!IsEquality(condition)) return std::nullopt;
  for (size_t i = 0; i < 2; ++i) {
    Equality sides{condition->args[i], condition->args[1 - i]};
    if (!Mentions(sides.inner, *rows_) && !Mentions(sides.outer, inner) &&
        sides.inner->type == sides.outer->type) {
      return sides;
    }
  }
  return std::nullopt;
}

void OuterRows::Restrict(Correlated& rows, std::span<const ExprPtr> conjuncts) const {
  // Of `a = outer AND b = outer` the second becomes `b = a`, which may join two inner tables.
  const auto localize = [&](const ExprPtr& conjunct) {
    const std::optional<Equality> added = Split(conjunct, *rows.node);
    for (const ExprPtr& condition : rows.conditions) {
      const std::optional<Equality> known = Split(condition, *rows.node);
      if (!added || !known || !SameExpr(added->outer, known->outer)) continue;
      return MakeTypedCall(conjunct->function, {added->inner, known->inner}, kBoolean);
    }
    return conjunct;
  };
  std::vector<ExprPtr> local;
  for (const ExprPtr& conjunct : conjuncts) {
    ExprPtr simplest = localize(conjunct);
    (Mentions(simplest, *rows_) ? rows.conditions : local).push_back(std::move(simplest));
  }
  rows.node = Where(rows.node, AllOf(std::move(local)));
}

Substitution OuterRows::Ground(Correlated& rows, std::set<ColumnId> wanted) const {
  wanted.merge(UsedBy(rows.conditions));
  Substitution copies;
  for (const ExprPtr& condition : rows.conditions) {
    const std::optional<Equality> sides = Split(condition, *rows.node);
    if (!sides || sides->outer->kind != ExprKind::kColumn) continue;
    copies.emplace(sides->outer->column, sides->inner);
  }
  // A domain of only the missing columns would be joined without the equalities.
  if (copies.size() < wanted.size()) return JoinDomain(rows, std::move(wanted), JoinKind::kInner);

  std::vector<NamedExpr> computed;
  rows.node = Where(rows.node, OverCopies(rows.conditions, copies));
  for (auto& [id, copy] : copies) {
    if (copy->kind == ExprKind::kColumn && Mentions(copy, *rows.node)) continue;
    copy = MakeColumn(computed.emplace_back(maker_.Name(copy)).column);
  }
  rows = {Extend(rows.node, computed), Match(copies)};
  return copies;
}

Substitution OuterRows::JoinDomain(Correlated& rows, std::set<ColumnId> wanted,
                                   JoinKind kind) const {
  wanted.merge(UsedBy(rows.conditions));
  if (wanted.empty()) return {};
  Aggregate distinct;
  Substitution copies;
  for (const ColumnId id : wanted) {
    copies[id] = MakeColumn(distinct.keys.emplace_back(maker_.Name(ColumnOf(id))).column);
  }
  const bool is_plain = std::ranges::includes(IdsOf(plain_->columns), wanted);
  const NodePtr domain = MakeAggregation(is_plain ? plain_ : rows_, std::move(distinct));
  rows = {MakeJoin(kind, domain, rows.node, OverCopies(rows.conditions, copies)), Match(copies)};
  return copies;
}

std::vector<ExprPtr> OuterRows::Match(const Substitution& copies) const {
  std::vector<ExprPtr> conditions;
  conditions.reserve(copies.size());
  for (const auto& [id, copy] : copies) conditions.push_back(AreSame(copy, ColumnOf(id)));
  return conditions;
}

ExprPtr OuterRows::ColumnOf(ColumnId id) const {
  return MakeColumn(*std::ranges::find(rows_->columns, id, &Column::id));
}

bool Mentions(const ExprPtr& expr, const Node& node) {
  const std::set<ColumnId> used = ColumnsUsed(expr);
  return std::ranges::any_of(node.columns,
                             [&](const Column& column) { return used.contains(column.id); });
}

Correlated Carry(Correlated rows, std::vector<NamedExpr> items, ColumnMaker& maker) {
  std::set<ColumnId> used;
  for (const ExprPtr& condition : rows.conditions) used.merge(ColumnsUsed(condition));
  Substitution renamed;
  for (const Column& column : rows.node->columns) {
    if (!used.contains(column.id)) continue;
    const NamedExpr& item = items.emplace_back(maker.Name(MakeColumn(column), column.name));
    renamed[column.id] = MakeColumn(item.column);
  }
  for (ExprPtr& condition : rows.conditions) condition = SubstituteColumns(condition, renamed);
  return {MakeProject(rows.node, std::move(items)), std::move(rows.conditions)};
}

}  // namespace freshet::plan
