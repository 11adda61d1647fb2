#pragma once

#include <span>
#include <utility>

#include "plan/expr.h"

// The rules for converting values without a CAST.
namespace freshet::plan {

// A boolean, an integer or a decimal.
bool IsExact(Type type);

// The narrowest DECIMAL for an exact type. LARGEINT, which has a digit more, gives DECIMAL(38,0).
Type AsDecimal(Type type);

// The type in which a value takes part in arithmetic: text is DOUBLE and a boolean is TINYINT.
Type AsNumber(Type type);

bool CanCast(Type from, Type to);

// Whether the cast keeps all values, distinct and in the same order.
bool IsWidening(Type from, Type to);

// The type for a result that may come from either, as in CASE or UNION. Throws if there is none.
Type CommonType(Type a, Type b);
Type CommonType(std::span<const ExprPtr> exprs);

// As CAST, except that a number that does not fit in another numeric type is an error.
ExprPtr Coerce(ExprPtr expr, Type type);

enum class Comparison { kEquality, kOrder };

// The operands in the one type in which they compare. A literal takes the other side's type
// wherever that gives the same answers, which leaves a column bare.
std::pair<ExprPtr, ExprPtr> CoerceToCompare(ExprPtr left, ExprPtr right, Comparison comparison);

}  // namespace freshet::plan
