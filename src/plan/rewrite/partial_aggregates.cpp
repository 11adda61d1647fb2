// Aggregate[k; f(x)](R1 UNION ALL R2) = Aggregate[k; merge(s)](
//     Aggregate[k; s = state(x)](R1) UNION ALL Aggregate[k; s = state(x)](R2))
//
// A sum, an average or a variance prints as a formula over a few *tallies*: counts and exact sums.
// Those are its state, and the merge prints the same formula, so not a bit of the result differs.

#include "plan/rewrite/partial_aggregates.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <tuple>
#include <utility>

#include "plan/calls.h"
#include "plan/functions/aggregate_sql.h"

namespace freshet::plan {
namespace {

constexpr std::array kOfTallies = {"count",      "sum",        "avg",         "var_pop",
                                   "var_samp",   "stddev_pop", "stddev_samp", "covar_pop",
                                   "covar_samp", "corr"};
constexpr std::array kOwnState = {"min",       "max",          "any_value",       "bitmap_agg",
                                  "hll_union", "bitmap_union", "percentile_union"};
constexpr std::array kPicks = {"min_by", "max_by"};

bool IsAmong(const AggregateCall& call, std::span<const char* const> names) {
  return std::ranges::contains(names, FunctionName(call.function));
}

struct Tally {
  std::string function, arguments;
};

std::vector<Tally> TalliesOf(const Function& whole, AggregateSql sql) {
  std::vector<Tally> tallies;
  sql.invoke = [&](std::string_view function, std::string_view arguments) {
    tallies.emplace_back(std::string(function), std::string(arguments));
    return std::string();
  };
  whole.print_aggregate(sql);
  return tallies;
}

// Wide enough that no part overflows where the whole does not.
Type TypeOfTally(const Tally& tally, const AggregateCall& call) {
  if (tally.function == "count") return kBigInt;
  if (tally.function != "sum") return kVarbinary;
  const Type summand = call.args.front()->type;
  return summand == kLargeInt ? kLargeInt : Type::Decimal(Type::kMaxPrecision, summand.scale);
}

// The call's first `arity` arguments only tell the types of the whole's. The tallies follow.
std::string PrintMerge(const Function& whole, size_t arity, const AggregateSql& sql) {
  AggregateSql formula = sql;
  formula.args.resize(arity);
  size_t next = arity;
  formula.invoke = [&](std::string_view function, std::string_view) {
    const std::string& tally = sql.args.at(next++);
    if (function == "count") return Format("CAST(sum({}) AS BIGINT)", tally);
    if (function != "sum") return Format("freshet_exact_merge({})", tally);
    return sql.TypeOf(0).IsInteger() ? Format("CAST(sum({}) AS HUGEINT)", tally)
                                     : Format("sum({})", tally);
  };
  return whole.print_aggregate(formula);
}

// The aggregate that gives tally `number` of `whole`, or that merges those of so many arguments.
// Like all functions, it lives as long as the process.
const Function* Derived(const Function* whole, bool merges, size_t number) {
  static std::mutex mutex;
  static std::map<std::tuple<const Function*, bool, size_t>, Function> functions;
  const auto print = [=](const AggregateSql& sql) {
    if (merges) return PrintMerge(*whole, number, sql);
    const Tally tally = TalliesOf(*whole, sql).at(number);
    return sql.Invoke(tally.function, tally.arguments);
  };
  const std::scoped_lock lock(mutex);
  return &functions
              .try_emplace({whole, merges, number},
                           Function{.names = {(merges ? "merged_" : "partial_") + whole->names[0]},
                                    .kind = FunctionKind::kAggregate,
                                    .print_aggregate = print})
              .first->second;
}

// Adds the call's state to `partial`, and gives the call that merges it.
AggregateCall SplitCall(const AggregateCall& call, Aggregate& partial, ColumnMaker& maker) {
  AggregateCall merge{call.column, call.function};
  const auto keep = [&](const Function* function, const std::vector<ExprPtr>& args, Type type) {
    partial.calls.push_back({maker.Make(type), function, args, false, call.filter});
    merge.args.push_back(MakeColumn(partial.calls.back().column));
  };
  if (IsAmong(call, kOfTallies)) {
    merge.function = Derived(call.function, /*merges=*/true, call.args.size());
    for (const ExprPtr& arg : call.args) merge.args.push_back(MakeNull(arg->type));
    const std::vector<Tally> tallies =
        TalliesOf(*call.function, {call, std::vector<std::string>(call.args.size())});
    for (size_t i = 0; i < tallies.size(); ++i) {
      keep(Derived(call.function, /*merges=*/false, i), call.args, TypeOfTally(tallies[i], call));
    }
    return merge;
  }
  keep(call.function, call.args, call.column.type);
  const std::string& name = FunctionName(call.function);
  if (name == "bitmap_agg") merge.function = &ResolveFunction("bitmap_union", merge.args);
  if (IsAmong(call, kPicks)) {
    const ExprPtr& order = call.args.back();
    keep(&ResolveFunction(name == "min_by" ? "min" : "max", {order}), {order}, order->type);
  }
  return merge;
}

}  // namespace

bool CanBeMerged(const AggregateCall& call) {
  return !call.distinct && call.order.empty() &&
         (IsAmong(call, kOfTallies) || IsAmong(call, kOwnState) || IsAmong(call, kPicks));
}

std::optional<PartialAggregate> SplitIntoPartial(const Aggregate& aggregate, ColumnMaker& maker) {
  if (!std::ranges::all_of(aggregate.calls, CanBeMerged)) return std::nullopt;
  PartialAggregate halves;
  for (const auto& [column, expr] : aggregate.keys) {
    const NamedExpr& key = halves.partial.keys.emplace_back(maker.Name(expr, column.name));
    halves.merge.keys.push_back({column, MakeColumn(key.column)});
  }
  for (const AggregateCall& call : aggregate.calls) {
    halves.merge.calls.push_back(SplitCall(call, halves.partial, maker));
  }
  return halves;
}

}  // namespace freshet::plan
