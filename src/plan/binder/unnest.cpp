#include "plan/binder/unnest.h"

#include <algorithm>
#include <utility>

#include "base/strings.h"
#include "plan/binder/expressions.h"
#include "plan/calls.h"
#include "plan/coercion.h"
#include "plan/functions/bitmap_functions.h"
#include "plan/functions/function.h"
#include "plan/printer.h"
#include "plan/walk.h"

namespace freshet::plan {
namespace {

// A series is held whole in memory, and one that depends on the row is held for many rows at once.
constexpr int64_t kMaxConstantSeries = 10'000'000;
constexpr int64_t kMaxSeriesPerRow = 10'000;

// The arguments are the start, the end, the step and the most values allowed.
std::string PrintSeries(const Expr& call) {
  const auto fail = [](std::string_view message) {
    return Format("[freshet_fail({}, {})]", static_cast<int>(ErrorKind::kInvalid),
                  QuoteString(message));
  };
  const int64_t most = std::get<int64_t>(call.args[3]->value);
  // DuckDB would fold a constant series while it plans, at 100 bytes a value and outside its limit.
  const char* unfoldable = most == kMaxConstantSeries ? " + CAST(random() * 0 AS BIGINT)" : "";
  return Format(
      "CASE WHEN $3 = 0 THEN {} WHEN (CAST($2 AS HUGEINT) - $1) // $3 >= $4 THEN {} "
      "ELSE generate_series($1, $2, $3{}) END",
      fail("The step of generate_series cannot be 0"),
      fail(Format("Here generate_series can give at most {} values", most)), unfoldable);
}

ExprPtr Series(std::vector<ExprPtr> args) {
  static const Function kSeries{.names = {"generate_series"}, .print = PrintSeries};
  if (args.size() != 2 && args.size() != 3) {
    Fail(ErrorKind::kInvalid, "generate_series takes 2 to 3 arguments, not {}", args.size());
  }
  if (args.size() == 2) args.push_back(MakeLiteral(int64_t{1}, kTinyInt));
  Type type = kTinyInt;
  bool is_constant = true;
  for (ExprPtr& arg : args) {
    if (!arg->type.IsInteger() && arg->type != kNullType) {
      Fail(ErrorKind::kInvalid, "generate_series takes integers, not {}", TypeName(arg->type));
    }
    type = CommonType(type, arg->type);
    is_constant &= IsFixed(arg);
    arg = Coerce(arg, kBigInt);
  }
  args.push_back(MakeLiteral(is_constant ? kMaxConstantSeries : kMaxSeriesPerRow, kBigInt));
  return MakeTypedCall(&kSeries, std::move(args), Type::Array(type));
}

ExprPtr RequireArray(const ExprPtr& expr) {
  if (expr->type == kNullType) return MakeCast(expr, Type::Array(kNullType));
  if (expr->type.kind != TypeKind::kArray) {
    Fail(ErrorKind::kInvalid, "UNNEST takes arrays, not {}", TypeName(expr->type));
  }
  return expr;
}

}  // namespace

bool IsUnnest(const sql::TableRef& table) {
  const auto* function = std::get_if<sql::TableFunction>(&table.node);
  return function && (function->name == "unnest" || function->name == "generate_series" ||
                      function->name == kBitmapMembersName);
}

Unnest BindUnnest(BindState& state, const sql::TableRef& table, const Scope& before,
                  const Enclosing& enclosing) {
  const auto& function = std::get<sql::TableFunction>(table.node);
  BindState::CheckListLength(function.arguments.size(), "arrays", table.location);
  ExprBinder binder(state, before, enclosing, {"a table function"});
  std::vector<ExprPtr> args;
  args.reserve(function.arguments.size());
  for (const auto& [name, value] : function.arguments) {
    if (!name.empty()) {
      sql::FailAt(value->location, ErrorKind::kInvalid, "{} takes no named arguments",
                  function.name);
    }
    args.push_back(binder.Bind(*value));
  }
  return At(table.location, [&] {
    if (function.name == "generate_series") args = {Series(args)};
    if (function.name == kBitmapMembersName) args = {BitmapMembers(args)};
    if (args.empty()) Fail(ErrorKind::kInvalid, "UNNEST takes one or more arrays");
    Unnest unnest;
    unnest.arrays.reserve(args.size());
    for (const ExprPtr& arg : args) {
      const ExprPtr array = RequireArray(arg);
      unnest.arrays.push_back(
          {state.NewColumn(function.name, array->type.Members().front().type), array});
    }
    return unnest;
  });
}

void KeepEveryRow(Unnest& unnest) {
  static const Function kOrOneNull{.names = {"or_one_null"},
                                   .sql = "CASE WHEN len($1) > 0 THEN $1 ELSE [NULL] END"};
  // The longest array decides the number of rows, so one is enough.
  ExprPtr& array = unnest.arrays.front().expr;
  array = MakeTypedCall(&kOrOneNull, {array}, array->type);
}

}  // namespace freshet::plan
