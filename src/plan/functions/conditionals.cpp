// Functions that choose one of their arguments.

#include <utility>

#include "plan/calls.h"
#include "plan/coercion.h"
#include "plan/functions/function.h"
#include "plan/walk.h"

namespace freshet::plan {
namespace {

ExprPtr BindInCommonType(Call& call) {
  const Type type = CommonType(call.args);
  call.ConvertAll(type);
  return call.Finish(type);
}

// From `first` on, the arguments are tests and results in turn, then the ELSE.
ExprPtr FinishBranches(Call& call, size_t first, Type test_type) {
  const size_t last = call.args.size() - 1;
  if ((last - first) % 2 != 0) call.RejectTypes();
  const auto is_result = [&](size_t i) { return i == last || (i > first && (i - first) % 2 == 1); };
  Type type = kNullType;
  for (size_t i = 0; i <= last; ++i) {
    if (is_result(i)) type = CommonType(type, call.TypeOf(i));
  }
  for (size_t i = 0; i <= last; ++i) call.Convert(i, is_result(i) ? type : test_type);
  return call.Finish(type);
}

std::string PrintBranches(const Expr& call, size_t first, std::string_view test_prefix) {
  std::string sql = "CASE";
  for (size_t n = first + 1; n < call.args.size(); n += 2) {
    sql += Format(" WHEN {}${} THEN ${}", test_prefix, n, n + 1);
  }
  return sql + Format(" ELSE ${} END", call.args.size());
}

ExprPtr BindCase(Call& call) { return FinishBranches(call, 0, kBoolean); }

// CASE x WHEN ...: the same as a test of `x = ...` in each branch, unless x is volatile.
ExprPtr BindCaseOf(Call& call) {
  const ExprPtr operand = call.args.front();
  if (IsVolatile(operand)) {
    Type type = operand->type;
    for (size_t i = 1; i + 1 < call.args.size(); i += 2) type = CommonType(type, call.TypeOf(i));
    return FinishBranches(call, 1, type);
  }
  std::vector<ExprPtr> args(call.args.begin() + 1, call.args.end());
  for (size_t i = 0; i + 1 < args.size(); i += 2) args[i] = MakeCall("=", {operand, args[i]});
  return MakeCall("case", std::move(args));
}

ExprPtr BindNullIf(Call& call) {
  const ExprPtr value = call.args[0];
  auto [left, right] = CoerceToCompare(value, call.args[1], Comparison::kEquality);
  if (left != value) {
    return MakeCall("if", {MakeCall("=", {left, right}), MakeLiteral({}, kNullType), value});
  }
  call.args[1] = std::move(right);
  return call.Finish(value->type);
}

}  // namespace

void AddConditionals(FunctionTable& table) {
  table.Scalar("if", 3, 3, BindCase).TakesNested().Sql("CASE WHEN $1 THEN $2 ELSE $3 END");
  table.Scalar("case", 3, kAnyNumber, BindCase).TakesNested().Print([](const Expr& call) {
    return PrintBranches(call, 0, "");
  });
  table.Scalar("case_of", 4, kAnyNumber, BindCaseOf).TakesNested().Print([](const Expr& call) {
    return PrintBranches(call, 1, "$1 = ");
  });
  table.Scalar("coalesce", 1, kAnyNumber, BindInCommonType).TakesNested().Sql("coalesce($*)");
  table.Scalar("ifnull nvl", 2, 2, BindInCommonType).TakesNested().Sql("coalesce($*)");
  table.Scalar("nullif", 2, 2, BindNullIf)
      .TakesNested()
      .Sql("CASE WHEN $1 = $2 THEN NULL ELSE $1 END");
  for (const char* name : {"greatest", "least"}) {
    table.Scalar(name, 1, kAnyNumber, BindInCommonType)
        .Sql(Format("CASE WHEN ${{ IS NULL OR }} IS NULL THEN NULL ELSE {}($*) END", name));
  }
}

}  // namespace freshet::plan
