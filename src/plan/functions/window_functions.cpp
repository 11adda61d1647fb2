#include <utility>

#include "plan/coercion.h"
#include "plan/functions/aggregate_sql.h"
#include "plan/functions/function.h"

namespace freshet::plan {
namespace {

void RequireConstantFrom(Call& call, size_t index, int64_t least) {
  const int64_t number = call.ConstantInteger(index);
  if (number < least) {
    Fail(ErrorKind::kInvalid, "Argument {} of '{}' must be at least {}", index + 1, call.name,
         least);
  }
  call.args[index] = MakeLiteral(number, kBigInt);
}

ExprPtr BindTile(Call& call) {
  RequireConstantFrom(call, 0, 1);
  return call.Finish(kBigInt);
}

ExprPtr BindValue(Call& call) {
  if (call.args.size() == 2) RequireConstantFrom(call, 1, 1);
  return call.Finish(call.TypeOf(0));
}

// lag(value [, offset [, default]])
ExprPtr BindNeighbour(Call& call) {
  if (call.args.size() >= 2) RequireConstantFrom(call, 1, 0);
  if (call.args.size() == 3) {
    // A default written as text, as for a date, takes the value's type.
    const bool adapts = call.TypeOf(2) == kVarchar && call.TypeOf(0) != kNullType;
    const Type type = adapts ? call.TypeOf(0) : CommonType(call.TypeOf(0), call.TypeOf(2));
    call.Convert(0, type);
    call.Convert(2, type);
  }
  return call.Finish(call.TypeOf(0));
}

}  // namespace

void AddWindowFunctions(FunctionTable& table) {
  const auto add = [&](const char* name, size_t min_args, size_t max_args, BindHook bind) {
    table.Add(FunctionKind::kWindow, name, min_args, max_args, std::move(bind))
        .PrintAggregate(PrintAs(name))
        .TakesNested();
  };
  for (const char* name : {"row_number", "rank", "dense_rank"}) {
    add(name, 0, 0, [](Call& call) { return call.Finish(kBigInt); });
  }
  for (const char* name : {"percent_rank", "cume_dist"}) {
    add(name, 0, 0, [](Call& call) { return call.Finish(kDouble); });
  }
  add("ntile", 1, 1, BindTile);
  add("lag", 1, 3, BindNeighbour);
  add("lead", 1, 3, BindNeighbour);
  add("first_value", 1, 1, BindValue);
  add("last_value", 1, 1, BindValue);
  add("nth_value", 2, 2, BindValue);
}

}  // namespace freshet::plan
