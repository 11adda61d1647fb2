// A row that occurs a times in the first input, and b, c, ... times in the others, comes out
//
//   UNION          once
//   INTERSECT      once if min(a, b, c, ...) > 0        ALL: min(a, b, c, ...) times
//   EXCEPT         once if a > 0 and b + c + ... = 0    ALL: a - (b + c + ...) times, if positive
//
// The counts are an Aggregate by the whole row over the UNION ALL of the inputs.

#include <utility>

#include "plan/calls.h"
#include "plan/functions/function.h"
#include "plan/rewrite/rewrites.h"
#include "plan/walk.h"

namespace freshet::plan {
namespace {

constexpr int64_t kCopiesPerBlock = 1024;

// The array of 0, step, 2 * step and so on below `end`.
ExprPtr Steps(ExprPtr end, int64_t step) {
  static const Function kRange{.names = {"range"}, .sql = "range(0, $1, $2)"};
  return MakeTypedCall(&kRange, {std::move(end), MakeInteger(step)}, Type::Array(kBigInt));
}

// In blocks, so that no array is long however often one row occurs.
NodePtr Repeat(const NodePtr& rows, const ExprPtr& copies, ColumnMaker& maker) {
  const Column start = maker.Make(kBigInt, "block");
  const NodePtr blocks = MakeNode(Unnest{{{start, Steps(copies, kCopiesPerBlock)}}}, {rows});
  const ExprPtr size =
      MakeCall("least", {MakeCall("-", {copies, MakeColumn(start)}), MakeInteger(kCopiesPerBlock)});
  return MakeNode(Unnest{{{maker.Make(kBigInt, "copy"), Steps(size, 1)}}}, {blocks});
}

// The distinct rows, each followed by its number of copies on each side. The inputs from
// `sides - 1` on are one side.
NodePtr CountRows(const Node& node, size_t sides, ColumnMaker& maker) {
  Aggregate counts;
  std::vector<Column> columns;
  for (const Column& column : node.columns) {
    columns.push_back(maker.Make(column.type, column.name));
    counts.keys.push_back({column, MakeColumn(columns.back())});
  }
  for (size_t side = 0; side < sides; ++side) {
    columns.push_back(maker.Make(kBoolean, "side"));
    counts.calls.push_back(
        MakeAggregate("count", {MakeColumn(columns.back())}, maker.Make(kBigInt).id));
  }
  std::vector<NodePtr> inputs = node.inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    std::vector<NamedExpr> marks;
    marks.reserve(sides);
    for (size_t side = 0; side < sides; ++side) {
      const bool is_own = side == std::min(i, sides - 1);
      marks.push_back(maker.Name(is_own ? MakeLiteral(true, kBoolean) : MakeNull(kBoolean)));
    }
    inputs[i] = Extend(inputs[i], marks);
  }
  return MakeAggregation(MakeUnionAll(std::move(inputs), std::move(columns)), std::move(counts));
}

NodePtr Count(const Node& node, const SetOperation& set, ColumnMaker& maker) {
  if (set.kind == SetKind::kUnion) return CountRows(node, 0, maker);
  const bool is_except = set.kind == SetKind::kExcept;
  NodePtr rows = CountRows(node, is_except ? 2 : node.inputs.size(), maker);
  const std::vector<ExprPtr> counts = Refer(std::span(rows->columns).subspan(node.columns.size()));
  if (is_except && !set.all) {
    return Keep(MakeFilter(rows, MakeCall("=", {counts[1], MakeInteger(0)})), node.columns);
  }
  const ExprPtr copies = MakeCall(is_except ? "-" : "least", counts);
  rows = MakeFilter(rows, MakeCall(">", {copies, MakeInteger(0)}));
  return Keep(set.all ? Repeat(rows, copies, maker) : rows, node.columns);
}

}  // namespace

NodePtr CountSetOperations(const NodePtr& root, ColumnMaker& maker) {
  return ReplaceNodes(root, [&](const NodePtr& node) {
    const auto* set = node->As<SetOperation>();
    return set && (set->kind != SetKind::kUnion || !set->all) ? Count(*node, *set, maker) : node;
  });
}

}  // namespace freshet::plan
