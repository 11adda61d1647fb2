// Aggregate[k; f(DISTINCT x)](R) = Aggregate[k; f(x)](Distinct[k, x](R))
//
// Calls that need different rows each get a branch of a UNION ALL under one Aggregate:
//
//   Aggregate[k; f(DISTINCT x), g(y)](R) = Aggregate[k; f(x), g(y) FILTER (tag)](
//       Distinct[k, x](R) with y and tag NULL  UNION ALL  R with x NULL and tag TRUE)
//
// f skips NULLs, so it needs no tag, and its FILTER becomes a NULL argument.

#include <algorithm>
#include <array>
#include <utility>

#include "plan/calls.h"
#include "plan/rewrite/projections.h"
#include "plan/rewrite/rewrites.h"
#include "plan/walk.h"

namespace freshet::plan {
namespace {

constexpr std::array kBlindToCopies = {"min", "max"};
constexpr std::array kSkippingNulls = {"count",    "sum",        "avg",        "var_pop",
                                       "var_samp", "stddev_pop", "stddev_samp"};

bool IsSplit(const AggregateCall& call) {
  return call.distinct && std::ranges::contains(kSkippingNulls, FunctionName(call.function));
}

// The rows that some of the calls read. They have the keys too.
struct Branch {
  bool is_distinct = false;
  std::vector<NamedExpr> values;  // Each with its column of the union.
};

// The distinct branch for these values, which is added if there is none.
const Branch& DistinctBranch(std::vector<Branch>& branches, const std::vector<ExprPtr>& values,
                             ColumnMaker& maker) {
  for (const Branch& branch : branches) {
    if (std::ranges::equal(branch.values, values, SameExpr, &NamedExpr::expr)) return branch;
  }
  Branch& branch = branches.emplace_back(true);
  for (const ExprPtr& value : values) branch.values.push_back(maker.Name(value));
  return branch;
}

void ReadDistinct(AggregateCall& call, std::vector<Branch>& branches, ColumnMaker& maker) {
  std::vector<ExprPtr> values = std::exchange(call.args, {});
  if (const ExprPtr filter = std::exchange(call.filter, nullptr)) {
    for (ExprPtr& value : values) value = MakeCall("if", {filter, value, MakeNull(value->type)});
  }
  call.distinct = false;
  for (const NamedExpr& value : DistinctBranch(branches, values, maker).values) {
    call.args.push_back(MakeColumn(value.column));
  }
  if (call.args.size() == 1) return;
  // Only count takes several arguments.
  for (ExprPtr& arg : call.args) arg = MakeCall("not", {MakeCall("is_null", {arg})});
  call.filter = AllOf(std::exchange(call.args, {}));
}

void ReadAll(AggregateCall& call, Branch& branch, ColumnMaker& maker) {
  const auto read = [&](const ExprPtr& expr) { return ColumnFor(expr, branch.values, maker); };
  // Some functions need their literal arguments to stay literals.
  for (ExprPtr& arg : call.args) arg = arg->IsLiteral() ? arg : read(arg);
  for (SortKey& key : call.order) key.expr = key.expr->IsLiteral() ? key.expr : read(key.expr);
  call.filter = read(call.filter ? call.filter : MakeLiteral(true, kBoolean));
}

NodePtr RowsOf(const NodePtr& input, std::vector<NamedExpr> keys, const Branch& branch) {
  keys.append_range(branch.values);
  return branch.is_distinct ? MakeAggregation(input, {.keys = std::move(keys)})
                            : MakeProject(input, std::move(keys));
}

NodePtr Unite(const NodePtr& input, const std::vector<NamedExpr>& keys,
              const std::vector<Branch>& branches) {
  if (branches.size() == 1) return RowsOf(input, keys, branches.front());
  std::vector<Column> columns;
  columns.reserve(keys.size());
  for (const NamedExpr& key : keys) columns.push_back(key.column);
  for (const Branch& branch : branches) {
    for (const NamedExpr& value : branch.values) columns.push_back(value.column);
  }
  std::vector<NodePtr> inputs;
  inputs.reserve(branches.size());
  for (const Branch& branch : branches) {
    const NodePtr rows = RowsOf(input, keys, branch);
    const std::set<ColumnId> own = IdsOf(rows->columns);
    std::vector<NamedExpr> items = PassOn(columns);
    for (auto& [column, expr] : items) {
      if (!own.contains(column.id)) expr = MakeNull(column.type);
    }
    inputs.push_back(MakeProject(rows, std::move(items)));
  }
  return MakeUnionAll(std::move(inputs), std::move(columns));
}

NodePtr Split(const NodePtr& input, Aggregate aggregate, ColumnMaker& maker) {
  for (AggregateCall& call : aggregate.calls) {
    if (std::ranges::contains(kBlindToCopies, FunctionName(call.function))) call.distinct = false;
  }
  if (std::ranges::none_of(aggregate.calls, IsSplit)) {
    return MakeAggregation(input, std::move(aggregate));
  }
  std::vector<NamedExpr> keys;
  keys.reserve(aggregate.keys.size());
  for (auto& [column, expr] : aggregate.keys) {
    expr = MakeColumn(keys.emplace_back(maker.Name(expr, column.name)).column);
  }
  std::vector<Branch> branches;
  Branch all_rows;
  for (AggregateCall& call : aggregate.calls) {
    if (IsSplit(call)) {
      ReadDistinct(call, branches, maker);
    } else {
      ReadAll(call, all_rows, maker);
    }
  }
  if (!all_rows.values.empty()) branches.push_back(std::move(all_rows));
  return MakeAggregation(Unite(input, keys, branches), std::move(aggregate));
}

}  // namespace

NodePtr SplitDistinctCalls(const NodePtr& root, ColumnMaker& maker) {
  return ReplaceNodes(root, [&](const NodePtr& node) {
    const auto* aggregate = node->As<Aggregate>();
    return aggregate ? Split(node->inputs.front(), *aggregate, maker) : node;
  });
}

}  // namespace freshet::plan
