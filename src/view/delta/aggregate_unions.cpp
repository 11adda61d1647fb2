#include "view/delta/aggregate_unions.h"

#include <algorithm>
#include <array>

#include "plan/calls.h"
#include "plan/functions/aggregate_sql.h"
#include "plan/printer.h"

namespace freshet::view {
namespace {

constexpr std::array kUnions = {"bitmap_union", "bitmap_agg", "hll_union", "percentile_union"};

// The call over the rows that also meet the conditions.
std::string Print(const plan::AggregateCall& call, std::vector<std::string> conditions = {}) {
  plan::AggregateSql sql{.call = call, .args = std::vector<std::string>(call.args.size())};
  std::ranges::transform(call.args, sql.args.begin(), plan::PrintExpr);
  if (call.filter) conditions.push_back(plan::PrintExpr(call.filter));
  if (!conditions.empty()) sql.filter = Format(" FILTER (WHERE {})", Join(conditions, " AND "));
  return call.function->print_aggregate(sql);
}

}  // namespace

bool IsUnion(const plan::AggregateCall& call) {
  return !call.distinct && std::ranges::contains(kUnions, plan::FunctionName(call.function));
}

bool IsSameUnion(const plan::AggregateCall& call, const plan::AggregateCall& other) {
  return IsUnion(other) && Print(call) == Print(other);
}

std::string PrintUnionChange(const plan::AggregateCall& call, const std::string& name,
                             bool only_adds) {
  return Format("{1} AS {0}_in, {2} AS {0}_out", name,
                only_adds ? Print(call) : Print(call, {"weight > 0"}),
                only_adds ? "NULL::BLOB" : Print(call, {"weight < 0"}));
}

}  // namespace freshet::view
