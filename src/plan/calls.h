#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "plan/environment.h"
#include "plan/node.h"

// Builds typed expressions. The binder uses the same functions, so the results are the same.
namespace freshet::plan {

// Calls a scalar function by its lower-case name, converting the arguments as it needs. Operators
// are "+", "-", "*", "/", "div", "%", "negate", "=", "!=", "<", "<=", ">", ">=", "<=>", "and" and
// "or" (two or more arguments), "not", "is_null", "in" (the value, then the list), "like", and
// "case" (conditions and results in turn, then the ELSE). The result may be simpler than a call.
ExprPtr MakeCall(std::string_view name, std::vector<ExprPtr> args,
                 const Environment& environment = {});

// The user's CAST: NULL for a value that is not of the type or does not fit. Gives `expr` itself
// if it has the type already, and folds literals.
ExprPtr MakeCast(ExprPtr expr, Type type);

// Like MakeCast, but a value that would become NULL is an error.
ExprPtr MakeStrictCast(ExprPtr expr, Type type);

// An aggregate or window function whose result is the column `id`. count(*) has no arguments.
AggregateCall MakeAggregate(std::string_view name, std::vector<ExprPtr> args, ColumnId id);

// The overload of a lower-case name that suits these arguments. Throws if there is none.
const Function& ResolveFunction(std::string_view name, const std::vector<ExprPtr>& args);

// The canonical lower-case name: "sum", "date_trunc", "+", "cast", "strict_cast".
const std::string& FunctionName(const Function* function);

// Whether `expr` is a call of the function with this canonical name.
bool IsCall(const Expr& expr, std::string_view name);

}  // namespace freshet::plan
