#include "plan/functions/decimal_division.h"

#include <algorithm>

#include "base/format.h"
#include "plan/constants.h"
#include "plan/printer.h"

namespace freshet::plan {
namespace {

constexpr int kMaxDigits = Type::kMaxPrecision;

std::string PowerSql(int exponent) { return PrintLiteral(PowerOfTen(exponent), kLargeInt); }

std::string ScaledSql(const std::string& unscaled, int scale) {
  return Format("CAST({} AS DECIMAL(38,0)) * {}", unscaled,
                PrintLiteral(Int128{1}, Type::Decimal(kMaxDigits, scale)));
}

// round(v.n * 10^shift / v.d) by long division, a digit at a time, so no step is much larger than
// the divisor or the result.
std::string LongDivisionSql(int shift) {
  const std::string last_step = Format(
      "list_reduce(list_resize([struct_pack(q := v.n // v.d, r := v.n % v.d, d := v.d)], {}), "
      "lambda s, unused: struct_pack(q := s.q * 10 + s.r * 10 // s.d, r := s.r * 10 % s.d, "
      "d := s.d))",
      shift + 1);
  return Format("list_transform([{}], lambda z: z.q + z.r * 2 // z.d)[1]", last_step);
}

// The same in one step, which needs room for `shift` more digits in the dividend.
std::string OneStepSql(const std::string& dividend, int shift) {
  return Format("{0} * {1} // v.d + {0} * {1} % v.d * 2 // v.d", dividend, PowerSql(shift));
}

// The same in two steps, which need room for half as many more digits in the divisor.
std::string TwoStepSql(int first, int second) {
  const std::string remainder = Format("v.n % v.d * {}", PowerSql(first));
  return Format("(v.n // v.d * {} + {} // v.d) * {} + {}", PowerSql(first), remainder,
                PowerSql(second), OneStepSql(Format("({} % v.d)", remainder), second));
}

// The cheapest of the three that has room.
std::string RoundedDivisionSql(int shift) {
  constexpr int kRoom = kMaxDigits - 1;
  if (shift >= kRoom) return LongDivisionSql(shift);
  const int half = (shift + 1) / 2;
  return Format("CASE WHEN abs(v.n) < {} THEN {} WHEN abs(v.d) < {} THEN {} ELSE {} END",
                PowerSql(kRoom - shift), OneStepSql("v.n", shift), PowerSql(kRoom - half),
                TwoStepSql(half, shift - half), LongDivisionSql(shift));
}

}  // namespace

Type QuotientType(Type dividend) {
  const int scale = dividend.scale <= 6 ? dividend.scale + 6 : std::max(dividend.scale, 12);
  return Type::Decimal(kMaxDigits, scale);
}

std::string UnscaledSql(const std::string& term, Type type) {
  if (type.scale == 0) return Format("CAST({} AS HUGEINT)", term);
  if (type.precision + type.scale > kMaxDigits) {
    return Format("CAST(replace(CAST({} AS VARCHAR), '.', '') AS HUGEINT)", term);
  }
  return Format("CAST(CAST({} AS DECIMAL(38,{})) * {} AS HUGEINT)", term, type.scale,
                PrintLiteral(PowerOfTen(type.scale), Type::Decimal(kMaxDigits, 0)));
}

std::string QuotientSql(const std::string& dividend, Type dividend_type, const std::string& divisor,
                        Type divisor_type) {
  const int scale = QuotientType(dividend_type).scale;
  const int shift = scale - dividend_type.scale + divisor_type.scale;
  const std::string n = UnscaledSql(dividend, dividend_type);
  const std::string d = UnscaledSql(divisor, divisor_type);
  if (dividend_type.precision + shift < kMaxDigits) {
    // There is room for one more digit, which the cast rounds away.
    const std::string longer = Format("{} * {} // {}", n, PowerSql(shift + 1), d);
    return Format("CAST({} AS DECIMAL(38,{}))", ScaledSql(longer, scale + 1), scale);
  }
  return ScaledSql(Format("list_transform([struct_pack(n := {}, d := {})], lambda v: {})[1]", n, d,
                          RoundedDivisionSql(shift)),
                   scale);
}

}  // namespace freshet::plan
