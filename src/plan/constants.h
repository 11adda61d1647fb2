#pragma once

#include <optional>
#include <string_view>

#include "plan/expr.h"

// Conversions of constants, done while planning. They agree with the SQL in functions/casts.cpp.
namespace freshet::plan {

// REQUIRES: 0 <= exponent <= 38.
Int128 PowerOfTen(int exponent);

// A boolean, integer or decimal, without its decimal point.
Int128 Unscaled(const Value& value);

// The integer or decimal of `type` with these digits, or NULL if it does not fit.
Value FromUnscaled(Int128 unscaled, Type type);

// The result of CAST, which may be NULL, or nothing if it is left for the engine to compute.
std::optional<Value> FoldCast(const Value& value, Type from, Type to);

// The value of `to` that equals `value`, if there is one.
std::optional<Value> ConvertExactly(const Value& value, Type from, Type to);

// Text such as " -1.50" as a DECIMAL of just its digits, or null for any other text.
ExprPtr ParseDecimalLiteral(std::string_view text);

}  // namespace freshet::plan
