#pragma once

#include <string>

#include "base/type.h"

// DuckDB divides decimals as DOUBLEs. These do it exactly, on 128-bit integers.
namespace freshet::plan {

// The type of a decimal divided by an exact number.
Type QuotientType(Type dividend);

// The digits of a decimal term, without its point, as a HUGEINT.
std::string UnscaledSql(const std::string& term, Type type);

// The quotient, rounded half away from zero, or NULL if the divisor is zero. Names each term once.
std::string QuotientSql(const std::string& dividend, Type dividend_type, const std::string& divisor,
                        Type divisor_type);

}  // namespace freshet::plan
