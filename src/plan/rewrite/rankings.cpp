// Filter[r <= k](Window[r](R)) = Window[r](TopK[k](R)), for r one of row_number, rank, dense_rank
//
// The rows that rank at most k are a prefix of their partition, so their ranks depend on no others.
// For k = 1 the rank is the constant 1. A Window with further calls needs all rows, and stays.

#include <algorithm>
#include <optional>
#include <utility>

#include "plan/calls.h"
#include "plan/constants.h"
#include "plan/rewrite/rewrites.h"
#include "plan/walk.h"

namespace freshet::plan {
namespace {

// The ranks that a condition may hold for.
struct Ranks {
  int64_t first = 1;
  int64_t last = INT64_MAX;
  bool is_exact = true;  // It holds for all of them.
};

constexpr Ranks kAnyRanks{.is_exact = false};

// A whole constant, well inside the range of BIGINT.
std::optional<int64_t> WholeNumber(const Expr& expr) {
  if (!expr.IsLiteral() || !expr.type.IsInteger() || IsNull(expr.value)) return std::nullopt;
  const Int128 number = Unscaled(expr.value);
  if (number >= INT64_MAX) return std::nullopt;
  return number < 0 ? -1 : static_cast<int64_t>(number);
}

Ranks RanksOfList(std::span<const ExprPtr> items) {
  Ranks ranks{.last = 0};
  for (const ExprPtr& item : items) {
    const std::optional<int64_t> number = WholeNumber(*item);
    if (!number) return kAnyRanks;
    ranks.last = std::max(ranks.last, *number);
  }
  ranks.is_exact = ranks.last == 1;
  return ranks;
}

Ranks RanksOf(const Expr& condition, const ExprPtr& rank) {
  const std::vector<ExprPtr>& args = condition.args;
  if (IsCall(condition, "in") && SameExpr(args[0], rank)) {
    return RanksOfList(std::span(args).subspan(1));
  }
  if (condition.kind != ExprKind::kCall || args.size() != 2) return kAnyRanks;
  const bool is_mirrored = SameExpr(args[1], rank);
  const std::optional<int64_t> number = WholeNumber(*args[is_mirrored ? 0 : 1]);
  if (!number || !(is_mirrored || SameExpr(args[0], rank))) return kAnyRanks;
  const std::string& name = FunctionName(condition.function);
  if (name == "=" || name == "<=>") return {.first = *number, .last = *number};
  if (name == (is_mirrored ? ">=" : "<=")) return {.last = *number};
  if (name == (is_mirrored ? ">" : "<")) return {.last = *number - 1};
  if (name == (is_mirrored ? "<=" : ">=")) return {.first = *number};
  if (name == (is_mirrored ? "<" : ">")) return {.first = *number + 1};
  return kAnyRanks;
}

NodePtr Bound(const NodePtr& filter, const Node& window, const WindowCall& ranking) {
  const ExprPtr rank = MakeColumn(ranking.call.column);
  std::vector<ExprPtr> conjuncts = Conjuncts(filter->As<Filter>()->condition);
  int64_t count = INT64_MAX;
  for (const ExprPtr& conjunct : conjuncts) count = std::min(count, RanksOf(*conjunct, rank).last);
  if (count == INT64_MAX) return filter;
  count = std::max<int64_t>(count, 1);
  std::erase_if(conjuncts, [&](const ExprPtr& conjunct) {
    const Ranks ranks = RanksOf(*conjunct, rank);
    return ranks.is_exact && ranks.first <= 1 && ranks.last >= count;
  });
  const NodePtr top =
      MakeNode(TopK{ranking.call.function, ranking.partition, ranking.order, count}, window.inputs);
  const NamedExpr first{ranking.call.column, MakeInteger(1)};
  return Where(count == 1 ? Extend(top, {&first, 1}) : WithInputs(window, {top}),
               AllOf(std::move(conjuncts)));
}

}  // namespace

bool IsOneRanking(const Window& window) {
  const std::string& name = FunctionName(window.calls.front().call.function);
  return window.calls.size() == 1 &&
         (name == "row_number" || name == "rank" || name == "dense_rank");
}

NodePtr FindTopK(const NodePtr& root) {
  return ReplaceNodes(root, [](const NodePtr& node) {
    const auto* window = node->As<Filter>() ? node->inputs.front()->As<Window>() : nullptr;
    if (!window || !IsOneRanking(*window)) return node;
    return Bound(node, *node->inputs.front(), window->calls.front());
  });
}

}  // namespace freshet::plan
