#include "plan/functions/unions.h"

#include <algorithm>
#include <array>
#include <utility>

#include "plan/calls.h"

namespace freshet::plan {
namespace {

constexpr std::array kBlindToCopies = {"bitmap_union", "bitmap_agg", "bitmap_intersect",
                                       "hll_union"};

}  // namespace

std::string InvokeUnion(const AggregateSql& sql, const std::string& name,
                        std::string_view arguments) {
  return sql.Invoke(sql.over.empty() ? name : name + "_over", arguments);
}

AggregatePrintHook PrintUnion(const char* name) {
  return [name](const AggregateSql& sql) {
    std::vector<std::string> args = sql.args;
    args.front() = ByAddress(*sql.call.args.front(), args.front());
    return InvokeUnion(sql, name, freshet::Join(args, ", "));
  };
}

// The C API flattens a dictionary vector by copying its strings. `greatest` skips a NULL, and gives
// a flat vector that refers to them. With a constant NULL it would give a dictionary again.
std::string ByAddress(const Expr& arg, const std::string& term) {
  if (!arg.type.IsSketch() || arg.kind != ExprKind::kColumn) return term;
  return Format("greatest({0}, nullif({0}, {0}))", term);
}

ExprPtr AsAggregate(std::string_view name, std::vector<ExprPtr> args) {
  const AggregateCall call = MakeAggregate(name, std::move(args), 0);
  return MakeTypedCall(call.function, call.args, call.column.type);
}

void ResolveDistinct(AggregateCall& call) {
  if (!call.distinct) return;
  if (std::ranges::contains(kBlindToCopies, FunctionName(call.function))) {
    call.distinct = false;
    return;
  }
  const auto sketch =
      std::ranges::find_if(call.args, [](const ExprPtr& arg) { return arg->type.IsSketch(); });
  if (sketch == call.args.end()) return;
  const Type type = (*sketch)->type;
  if (FunctionName(call.function) != "count" || call.args.size() > 1 || type == kPercentile) {
    Fail(ErrorKind::kInvalid, "'{}' cannot take DISTINCT here: {} values cannot be compared",
         call.column.name, TypeName(type));
  }
  call = MakeAggregate(type == kBitmap ? "bitmap_union" : "hll_union", call.args, call.column.id);
}

ExprPtr CountMembers(ExprPtr result) {
  if (!result->type.IsSketch()) return result;
  const char* count = result->type == kBitmap ? "bitmap_count" : "hll_cardinality";
  return MakeCall(count, {std::move(result)});
}

}  // namespace freshet::plan
