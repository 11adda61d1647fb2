// Joins, those with an unnest included.

#include <algorithm>
#include <array>
#include <utility>

#include "plan/binder/expressions.h"
#include "plan/binder/queries.h"
#include "plan/binder/unnest.h"
#include "plan/calls.h"
#include "plan/walk.h"

namespace freshet::plan {
namespace {

JoinKind KindOf(sql::JoinKind kind) {
  using enum sql::JoinKind;
  if (kind == kLeftSemi || kind == kRightSemi) return JoinKind::kSemi;
  if (kind == kLeftAnti || kind == kRightAnti) return JoinKind::kAnti;
  if (kind == kLeft) return JoinKind::kLeft;
  if (kind == kRight) return JoinKind::kRight;
  return kind == kFull ? JoinKind::kFull : JoinKind::kInner;
}

void CheckTablesDiffer(const Scope& left, const Scope& right, sql::Location location) {
  const TableName* previous = nullptr;
  for (const ScopeColumn& column : right.columns) {
    const TableName& table = column.table;
    if (table.parts.empty() || (previous && previous->parts == table.parts)) continue;
    previous = &table;
    const auto is_same = [&](const ScopeColumn& other) { return other.table.Matches(table.parts); };
    if (std::ranges::any_of(left.columns, is_same)) {
      sql::FailAt(location, ErrorKind::kInvalid,
                  "Table or alias '{}' appears twice. Give one another alias", table.parts.back());
    }
  }
}

// Returns the condition for USING, and adds to `merged` the one column that each pair becomes.
ExprPtr BindUsing(const sql::Join& join, Scope& left, Scope& right, Scope& merged,
                  sql::Location location) {
  std::vector<ExprPtr> equalities;
  for (const std::string& name : join.using_columns) {
    const auto take = [&](Scope& side) {
      const ScopeColumn* found = side.Find({&name, 1}, location);
      if (!found) Scope{side.columns}.FailUnknown({&name, 1}, location);
      side.columns[found - side.columns.data()].needs_qualifier = true;
      return found->Read(location);
    };
    const std::vector<ExprPtr> pair = {take(left), take(right)};
    equalities.push_back(At(location, [&] { return MakeCall("=", pair); }));
    merged.columns.push_back({.name = name,
                              .expr = join.kind == sql::JoinKind::kFull ? MakeCall("coalesce", pair)
                                      : join.kind == sql::JoinKind::kRight ? pair[1]
                                                                           : pair[0]});
  }
  return equalities.size() == 1 ? equalities.front() : MakeCall("and", std::move(equalities));
}

// Joins `left` with what BindUnnested gave, by walking the arrays of each of its rows if it can.
NodePtr JoinUnnested(const Join& join, const NodePtr& left, const NodePtr& right,
                     sql::Location location) {
  Unnest unnest = *right->As<Unnest>();
  const bool always = !join.condition || SameExpr(join.condition, MakeLiteral(true, kBoolean));
  if (join.kind == JoinKind::kInner || (join.kind == JoinKind::kLeft && always)) {
    if (join.kind == JoinKind::kLeft) KeepEveryRow(unnest);
    const NodePtr rows = MakeNode(std::move(unnest), {left});
    return always ? rows : MakeFilter(rows, join.condition);
  }
  const std::set<ColumnId> used = ColumnsUsed(MakeSubquery(ExprKind::kExists, right));
  if (std::ranges::any_of(left->columns, [&](const Column& c) { return used.contains(c.id); })) {
    sql::FailAt(location, ErrorKind::kUnsupported,
                "A table function of the columns before it can be joined only by a comma, "
                "CROSS JOIN, INNER JOIN or LEFT JOIN ... ON TRUE");
  }
  return MakeNode(join, {left, right});
}

// Whether `table` is an unnest, perhaps with further tables joined to it one row at a time.
bool StartsWithUnnest(const sql::TableRef& table) {
  using enum sql::JoinKind;
  const auto* join = std::get_if<sql::Join>(&table.node);
  if (!join) return IsUnnest(table);
  return !std::ranges::contains(std::array{kRight, kFull, kRightSemi, kRightAnti}, join->kind) &&
         StartsWithUnnest(*join->left);
}

}  // namespace

Relation BindJoin(BindState& state, const sql::Join& join, sql::Location location,
                  const Enclosing& enclosing) {
  // A comma binds loosest, which would hide t from the unnest in `t, unnest(t.a) u JOIN v`.
  const auto* later = std::get_if<sql::Join>(&join.right->node);
  if (join.kind == sql::JoinKind::kCross && later && StartsWithUnnest(*join.right)) {
    sql::Join rotated = *later;
    rotated.left = std::make_shared<const sql::TableRef>(
        sql::TableRef{sql::Join{join.kind, join.left, later->left}, location});
    return BindFrom(state, {std::move(rotated), join.right->location}, enclosing);
  }
  const bool is_mirrored =
      join.kind == sql::JoinKind::kRightSemi || join.kind == sql::JoinKind::kRightAnti;
  const bool is_lateral = IsUnnest(*join.right) && !is_mirrored;
  Relation left = BindFrom(state, *join.left, enclosing);
  Relation right = is_lateral ? BindUnnested(state, *join.right, left.scope, enclosing)
                              : BindFrom(state, *join.right, enclosing);
  CheckTablesDiffer(left.scope, right.scope, join.right->location);
  if (is_mirrored) std::swap(left, right);
  Join op{KindOf(join.kind)};
  const Scope left_alone = left.scope;
  Scope both{.outer = enclosing.scope};
  if (!join.using_columns.empty()) {
    op.condition = BindUsing(join, left.scope, right.scope, both, location);
  }
  both.columns.append_range(left.scope.columns);
  both.columns.append_range(right.scope.columns);
  if (join.on) {
    op.condition = ExprBinder(state, both, enclosing, {"ON"}).BindCondition(*join.on);
  }
  const bool filters_left = op.kind == JoinKind::kSemi || op.kind == JoinKind::kAnti;
  const NodePtr node = is_lateral ? JoinUnnested(op, left.node, right.node, location)
                                  : MakeNode(std::move(op), {left.node, right.node});
  return {node, filters_left ? left_alone : both};
}

}  // namespace freshet::plan
