#include "plan/calls.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/strings.h"
#include "plan/coercion.h"
#include "plan/constants.h"
#include "plan/functions/function.h"
#include "plan/sketches.h"

namespace freshet::plan {
namespace {

Type Parameter(const Function& function, size_t index) {
  return function.parameters[std::min(index, function.parameters.size() - 1)];
}

// How far a conversion strays. Overloads are ranked by the sum over their arguments.
int Distance(Type from, Type to) {
  constexpr int kToOtherNumber = 20;
  constexpr int kToOtherFamily = 100;
  if (from.kind == to.kind || from == kNullType) return 0;
  const int steps = std::abs(static_cast<int>(to.kind) - static_cast<int>(from.kind));
  if (IsWidening(from, to)) return steps;
  if (from.IsNumeric() && to == kDouble) return 10;
  if (from.IsInteger() && to.IsInteger()) return 10 + steps;
  if ((from.IsNumeric() && to.IsNumeric()) || (from.IsTemporal() && to.IsTemporal())) {
    return kToOtherNumber + steps;
  }
  if (!CanCast(from, to)) return 100 * kToOtherFamily;
  // Within another family, prefer the type that loses least.
  return kToOtherFamily + (to == kVarchar ? 0 : to == kDouble || to == kDateTime ? 1 : 2);
}

[[noreturn]] void FailArity(std::string_view name, const std::vector<const Function*>& overloads,
                            size_t given) {
  size_t least = kAnyNumber;
  size_t most = 0;
  for (const Function* function : overloads) {
    least = std::min(least, function->min_args);
    most = std::max(most, function->max_args);
  }
  const std::string wanted = most == kAnyNumber ? Format("{} or more arguments", least)
                             : least < most     ? Format("{} to {} arguments", least, most)
                             : least == 1       ? "1 argument"
                                                : Format("{} arguments", least);
  Fail(ErrorKind::kInvalid, "Function '{}' takes {}, not {}", name, wanted, given);
}

ExprPtr BindCall(const Function& function, std::string_view name, std::vector<ExprPtr> args,
                 const Environment& environment) {
  Call call{function, environment, name, std::move(args)};
  const auto is_nested = [](const ExprPtr& arg) { return arg->type.IsNested(); };
  if (!function.takes_nested && std::ranges::any_of(call.args, is_nested)) call.RejectTypes();
  for (size_t i = 0; i < call.args.size() && !function.parameters.empty(); ++i) {
    call.Convert(i, Parameter(function, i));
  }
  if (function.takes_time_zone) call.args.push_back(MakeLiteral(environment.time_zone, kVarchar));
  return function.bind ? function.bind(call) : call.Finish(function.result);
}

ExprPtr Cast(ExprPtr expr, Type type, bool strict) {
  const Type from = expr->type;
  if (from == type) return expr;
  if (from == kNullType) return MakeLiteral({}, type);
  if (!CanCast(from, type)) {
    Fail(ErrorKind::kInvalid, "Cannot cast {} to {}{}", TypeName(from), TypeName(type),
         HowToMake(type));
  }
  if (expr->IsLiteral()) {
    std::optional<Value> value = FoldCast(expr->value, from, type);
    // A failure is left to the engine, since the expression may never be evaluated.
    const bool fails = strict && value && IsNull(*value) && !IsNull(expr->value);
    if (value && !fails) return MakeLiteral(std::move(*value), type);
  }
  static const Function* const kLenient = FunctionTable::Get().Find("cast").front();
  static const Function* const kStrict = FunctionTable::Get().Find("strict_cast").front();
  const bool may_fail = !IsWidening(from, type) && !(from.IsNumeric() && type == kDouble);
  ExprPtr cast = MakeTypedCall(strict && may_fail ? kStrict : kLenient, {expr}, type);
  // Text that is not JSON becomes a JSON string.
  if (from == kVarchar && type == kJson) {
    return MakeCall("coalesce", {MakeCall("parse_json", {std::move(expr)}), cast});
  }
  return cast;
}

}  // namespace

const Function& ResolveFunction(std::string_view name, const std::vector<ExprPtr>& args) {
  const FunctionTable& table = FunctionTable::Get();
  const std::vector<const Function*> overloads = table.Find(name);
  if (overloads.empty()) {
    Fail(ErrorKind::kInvalid, "Unknown function '{}'.{}", name, DidYouMean(name, table.Names()));
  }
  const Function* best = nullptr;
  int64_t best_distance = 0;
  for (const Function* function : overloads) {
    if (args.size() < function->min_args || args.size() > function->max_args) continue;
    int64_t distance = 0;
    for (size_t i = 0; i < args.size() && !function->parameters.empty(); ++i) {
      distance += Distance(args[i]->type, Parameter(*function, i));
    }
    if (!best || distance < best_distance) {
      best = function;
      best_distance = distance;
    }
  }
  if (!best) FailArity(name, overloads, args.size());
  return *best;
}

ExprPtr MakeCall(std::string_view name, std::vector<ExprPtr> args, const Environment& environment) {
  const Function& function = ResolveFunction(name, args);
  Ensure(function.kind == FunctionKind::kScalar, "MakeCall takes a scalar function");
  return BindCall(function, name, std::move(args), environment);
}

ExprPtr MakeCast(ExprPtr expr, Type type) { return Cast(std::move(expr), type, false); }

ExprPtr MakeStrictCast(ExprPtr expr, Type type) { return Cast(std::move(expr), type, true); }

AggregateCall MakeAggregate(std::string_view name, std::vector<ExprPtr> args, ColumnId id) {
  const Function& function = ResolveFunction(name, args);
  Ensure(function.kind != FunctionKind::kScalar, "MakeAggregate takes no scalar function");
  const ExprPtr typed = BindCall(function, name, std::move(args), {});
  return {.column = {id, std::string(name), typed->type},
          .function = typed->function,
          .args = typed->args};
}

const std::string& FunctionName(const Function* function) { return function->names.front(); }

bool IsCall(const Expr& expr, std::string_view name) {
  return expr.kind == ExprKind::kCall && FunctionName(expr.function) == name;
}

}  // namespace freshet::plan
