// The functions of the types HLL and PERCENTILE.

#include "plan/functions/sketch_functions.h"

#include <utility>

#include "plan/calls.h"
#include "plan/functions/function.h"
#include "plan/functions/unions.h"

namespace freshet::plan {
namespace {

// A value is hashed as its text, as in StarRocks, so 7 from a table and '7' from a load are one.
ExprPtr BindHllHash(Call& call) {
  if (call.TypeOf(0) != kVarbinary) call.Convert(0, kVarchar);
  call.Convert(0, kVarbinary);
  return call.Finish(kHll);
}

ExprPtr BindPercentileHash(Call& call) {
  if (call.TypeOf(0).IsTemporal()) call.RejectTypes();
  call.Convert(0, kDouble);
  return call.Finish(kPercentile);
}

BindHook UnionOf(Type type) {
  return [type](Call& call) {
    call.Convert(0, type);
    return call.Finish(type);
  };
}

ExprPtr BindHllCount(Call& call) {
  call.Convert(0, kHll);
  return AsAggregate("hll_union", call.args);
}

}  // namespace

ExprPtr SketchInstead(AggregateCall& call) {
  if (FunctionName(call.function) != "percentile_approx" || call.distinct) return nullptr;
  ExprPtr fraction = call.args[1];
  AggregateCall sketch = MakeAggregate(
      "percentile_union", {MakeCall("percentile_hash", {call.args[0]})}, call.column.id);
  sketch.filter = call.filter;
  call = std::move(sketch);
  return fraction;
}

void AddSketchFunctions(FunctionTable& table) {
  const auto aggregate = [&](std::string_view names, BindHook bind) -> Function& {
    return table.Add(FunctionKind::kAggregate, names, 1, 1, std::move(bind));
  };
  table.Scalar("hll_hash", 1, 1, BindHllHash).Sql("freshet_hll_hash($1)");
  table.Scalar("hll_empty", {}, kHll, "freshet_hll_hash(NULL)");
  table.Scalar("hll_cardinality", {kHll}, kBigInt, "freshet_hll_count($1)");
  aggregate("hll_union hll_raw_agg", UnionOf(kHll)).PrintAggregate(PrintUnion("freshet_hll_union"));
  aggregate("hll_union_agg", BindHllCount).finish = CountMembers;

  table.Scalar("percentile_hash", 1, 1, BindPercentileHash).Sql("freshet_percentile_hash($1)");
  table.Scalar("percentile_empty", {}, kPercentile, "freshet_percentile_hash(NULL)");
  table.Scalar("percentile_approx_raw", {kPercentile, kDouble}, kDouble,
               "freshet_percentile_at($1, $2)");
  aggregate("percentile_union", UnionOf(kPercentile))
      .PrintAggregate(PrintUnion("freshet_percentile_union"));
}

}  // namespace freshet::plan
