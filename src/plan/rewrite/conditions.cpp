#include "plan/rewrite/conditions.h"

#include <algorithm>
#include <array>
#include <utility>

#include "plan/calls.h"
#include "plan/clock.h"
#include "plan/walk.h"

namespace freshet::plan {
namespace {

// Both of these give NULL for any NULL argument.
constexpr std::array kStrictAndSafe = {
    "=",     "!=",    "<",      "<=",        ">",    ">=",    "not", "like",        "cast",
    "lower", "upper", "length", "substring", "year", "month", "day", "starts_with", "to_date"};
constexpr std::array kStrictOnly = {"+", "-", "*", "/", "%", "div", "negate", "abs", "strict_cast"};

constexpr std::array kSafeOnly = {"and",  "or",     "in",       "is_null", "<=>",   "if",
                                  "case", "nullif", "coalesce", "ifnull",  "least", "greatest"};

bool IsCallOf(const Expr& expr, std::span<const char* const> names) {
  return std::ranges::any_of(names, [&](const char* name) { return IsCall(expr, name); });
}

std::vector<ExprPtr> Disjuncts(const ExprPtr& condition) {
  if (!IsCall(*condition, "or")) return {condition};
  std::vector<ExprPtr> disjuncts;
  for (const ExprPtr& arg : condition->args) disjuncts.append_range(Disjuncts(arg));
  return disjuncts;
}

bool Holds(const std::vector<ExprPtr>& exprs, const ExprPtr& wanted) {
  return std::ranges::any_of(exprs, [&](const ExprPtr& expr) { return SameExpr(expr, wanted); });
}

// The OR without the conjuncts of its operands that `drop` picks. Null if one has none left.
ExprPtr Without(const ExprPtr& condition, const std::function<bool(const ExprPtr&)>& drop) {
  std::vector<ExprPtr> disjuncts = Disjuncts(condition);
  for (ExprPtr& disjunct : disjuncts) {
    std::vector<ExprPtr> kept = Conjuncts(disjunct);
    std::erase_if(kept, drop);
    if (kept.empty()) return nullptr;
    disjunct = AllOf(std::move(kept));
  }
  return MakeCall("or", std::move(disjuncts));
}

std::vector<ExprPtr> Factor(const ExprPtr& conjunct) {
  if (!IsCall(*conjunct, "or") || IsVolatile(conjunct)) return {conjunct};
  const std::vector<ExprPtr> disjuncts = Disjuncts(conjunct);
  std::vector<ExprPtr> common = Conjuncts(disjuncts.front());
  for (const ExprPtr& disjunct : disjuncts) {
    const std::vector<ExprPtr> own = Conjuncts(disjunct);
    std::erase_if(common, [&](const ExprPtr& part) { return !Holds(own, part); });
  }
  if (common.empty()) return {conjunct};
  ExprPtr rest = Without(conjunct, [&](const ExprPtr& part) { return Holds(common, part); });
  if (rest) common.push_back(std::move(rest));
  return common;
}

}  // namespace

bool IsEquality(const ExprPtr& condition) {
  return IsCall(*condition, "=") || IsCall(*condition, "<=>");
}

bool CanFail(const ExprPtr& expr) {
  if (expr->kind == ExprKind::kColumn) return false;
  const bool checks_bytes = IsCall(*expr, "cast") && expr->type.IsSketch();
  if (!checks_bytes && (IsCallOf(*expr, kStrictAndSafe) || IsCallOf(*expr, kSafeOnly))) {
    return std::ranges::any_of(expr->args, CanFail);
  }
  return IsVolatile(expr) || !ColumnsUsed(expr).empty();
}

std::set<ColumnId> ColumnsThatMakeNull(const ExprPtr& expr) {
  if (expr->kind == ExprKind::kColumn) return {expr->column};
  if (IsCall(*expr, "in")) return ColumnsThatMakeNull(expr->args.front());
  std::set<ColumnId> columns;
  if (IsCallOf(*expr, kStrictAndSafe) || IsCallOf(*expr, kStrictOnly)) {
    for (const ExprPtr& arg : expr->args) columns.merge(ColumnsThatMakeNull(arg));
  }
  return columns;
}

std::set<ColumnId> ColumnsNotNullUnder(const ExprPtr& condition) {
  if (!condition) return {};
  const std::vector<ExprPtr>& args = condition->args;
  if (IsCall(*condition, "not") && IsCall(*args.front(), "is_null")) {
    return ColumnsThatMakeNull(args.front()->args.front());
  }
  const bool is_and = IsCall(*condition, "and");
  if (!is_and && !IsCall(*condition, "or")) return ColumnsThatMakeNull(condition);
  std::set<ColumnId> columns = ColumnsNotNullUnder(args.front());
  for (const ExprPtr& arg : std::span(args).subspan(1)) {
    std::set<ColumnId> own = ColumnsNotNullUnder(arg);
    if (is_and) {
      columns.merge(own);
    } else {
      std::erase_if(columns, [&](ColumnId id) { return !own.contains(id); });
    }
  }
  return columns;
}

std::vector<ExprPtr> FactoredConjuncts(const ExprPtr& condition) {
  std::vector<ExprPtr> conjuncts;
  for (const ExprPtr& conjunct : Conjuncts(condition)) conjuncts.append_range(Factor(conjunct));
  return conjuncts;
}

ExprPtr ImpliedFor(const ExprPtr& condition, const std::set<ColumnId>& columns) {
  if (!IsCall(*condition, "or")) return nullptr;
  return Without(condition, [&](const ExprPtr& part) {
    return !UsesOnly(part, columns) || ColumnsUsed(part).empty() || CanFail(part) ||
           ReadsClock(part);
  });
}

}  // namespace freshet::plan
