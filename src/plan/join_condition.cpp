#include "plan/join_condition.h"

#include <algorithm>
#include <array>

#include "plan/calls.h"
#include "plan/functions/function.h"
#include "plan/rewrite/conditions.h"
#include "plan/walk.h"

namespace freshet::plan {
namespace {

bool IsOver(const ExprPtr& expr, std::span<const Column> columns) {
  return !ColumnsUsed(expr).empty() && UsesOnly(expr, IdsOf(columns));
}

// The operands of a comparison of the two sides, the left one first.
std::optional<std::array<ExprPtr, 2>> Operands(const Expr& conjunct, const Node& join) {
  return ComparedTerms(conjunct, join.inputs[0]->columns, join.inputs[1]->columns);
}

bool HasCorrelatedSubquery(const ExprPtr& condition) {
  bool found = false;
  VisitExprs(condition, [&](const Expr& part) {
    found |= part.subquery && !ColumnsUsed(MakeSubquery(ExprKind::kExists, part.subquery)).empty();
  });
  return found;
}

// DuckDB drops all rows of an anti join if statistics show that every pair matches, though the
// right input may be empty. They never show that of an equality, and greatest() has none.
JoinCondition ForAntiJoinWithoutKey(const ExprPtr& condition, const Node& join) {
  static const Function kWithoutStatistics{.names = {"without_statistics"}, .sql = "greatest($1)"};
  std::vector<ExprPtr> conjuncts = Conjuncts(condition);
  for (ExprPtr& conjunct : conjuncts) {
    if (!Operands(*conjunct, join)) continue;
    const ExprPtr& first = conjunct->args[0];
    conjunct = MakeTypedCall(
        conjunct->function,
        {MakeTypedCall(&kWithoutStatistics, {first}, first->type), conjunct->args[1]}, kBoolean);
    return {AllOf(std::move(conjuncts)), HasCorrelatedSubquery(condition)};
  }
  return {condition, true};
}

bool KeepsUnmatched(JoinKind kind, size_t side) {
  using enum JoinKind;
  return kind == kFull || (side == 0 ? kind == kLeft || kind == kAnti : kind == kRight);
}

}  // namespace

std::optional<std::array<ExprPtr, 2>> ComparedTerms(const Expr& conjunct,
                                                    std::span<const Column> first,
                                                    std::span<const Column> second) {
  static constexpr std::array kComparisons = {"=", "<=>", "!=", "<", "<=", ">", ">="};
  if (!conjunct.function || !std::ranges::contains(kComparisons, FunctionName(conjunct.function))) {
    return std::nullopt;
  }
  for (size_t i = 0; i < 2; ++i) {
    std::array operands = {conjunct.args[i], conjunct.args[1 - i]};
    if (IsOver(operands[0], first) && IsOver(operands[1], second)) return operands;
  }
  return std::nullopt;
}

bool IsJoinKey(const ExprPtr& conjunct, const Node& join) {
  return IsEquality(conjunct) && Operands(*conjunct, join);
}

JoinCondition ForHashing(const Node& join, bool is_in_subquery) {
  const auto& [kind, condition] = *join.As<Join>();
  if (kind == JoinKind::kInner || !condition) return {condition};

  std::vector<ExprPtr> conjuncts = Conjuncts(condition);
  const auto key = std::ranges::find_if(
      conjuncts, [&](const ExprPtr& conjunct) { return IsJoinKey(conjunct, join); });
  if (key == conjuncts.end() && kind == JoinKind::kAnti)
    return ForAntiJoinWithoutKey(condition, join);
  if (HasSubquery(condition)) return {condition, HasCorrelatedSubquery(condition)};
  if (key == conjuncts.end() || is_in_subquery || IsVolatile(condition)) return {condition};
  const std::array<ExprPtr, 2> keys = *Operands(**key, join);
  for (ExprPtr& conjunct : conjuncts) {
    if (Operands(*conjunct, join)) continue;
    const size_t side = IsOver(conjunct, join.inputs[0]->columns) ? 0 : 1;
    if (!UsesOnly(conjunct, IdsOf(join.inputs[side]->columns))) return {condition, true};
    if (!KeepsUnmatched(kind, side)) continue;
    // The other operand is always true, but makes this a comparison of the two sides.
    conjunct = MakeCall("=", {conjunct, MakeCall("<=>", {keys[1 - side], keys[1 - side]})});
  }
  return {AllOf(std::move(conjuncts))};
}

}  // namespace freshet::plan
