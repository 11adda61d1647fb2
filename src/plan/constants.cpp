#include "plan/constants.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "base/calendar.h"
#include "base/strings.h"
#include "plan/coercion.h"

namespace freshet::plan {
namespace {

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

Value Rescale(Int128 unscaled, int scale, Type to) {
  if (to.scale >= scale) {
    if (__builtin_mul_overflow(unscaled, PowerOfTen(to.scale - scale), &unscaled)) return {};
    return FromUnscaled(unscaled, to);
  }
  const Int128 divisor = PowerOfTen(scale - to.scale);
  // Decimals round half away from zero; integers drop the fraction.
  const Int128 carry = to.IsInteger() ? 0 : unscaled % divisor / (divisor / 2);
  return FromUnscaled(unscaled / divisor + carry, to);
}

std::optional<Value> FromText(std::string_view text, Type to) {
  text = Trim(text);
  if (to.IsTemporal()) {
    const std::optional<int64_t> micros = ParseDateTime(text);
    if (!micros) return Value();
    return to == kDate ? FloorDivide(*micros, kMicrosPerDay) : *micros;
  }
  if (to == kBoolean) {
    if (std::optional<Value> flag = ParseValue(text, kBoolean)) return flag;
    return FoldCast(*FromText(text, kLargeInt), kLargeInt, kBoolean);
  }
  if (to.IsInteger()) return text.contains('.') ? Value() : ParseValue(text, to).value_or(Value());
  if (std::ranges::none_of(text, IsDigit)) return Value();
  if (to.IsFloating()) {
    if (std::optional<Value> number = ParseValue(text, to)) return number;
  } else if (const ExprPtr number = ParseDecimalLiteral(text)) {
    return Rescale(Unscaled(number->value), number->type.scale, to);
  }
  return std::nullopt;
}

std::optional<Value> FromExact(const Value& value, Type from, Type to) {
  if (to == kBoolean) return Unscaled(value) != 0;
  if (IsExact(to)) return Rescale(Unscaled(value), from.scale, to);
  if (to.IsTemporal() && !from.IsInteger()) return std::nullopt;
  return FromText(FormatValue(value, from), to);
}

std::optional<Value> FromFloating(double number, Type to) {
  if (to == kDouble) return number;
  if (to == kBoolean) return number != 0;
  if (!(std::abs(number) < 1e38)) return std::nullopt;
  if (to == kFloat) return static_cast<double>(static_cast<float>(number));
  if (to.IsInteger()) return FromUnscaled(static_cast<Int128>(number), to);
  return std::nullopt;
}

std::optional<Value> FromTemporal(int64_t value, Type from, Type to) {
  if (from == kDate && to == kDateTime) return value * kMicrosPerDay;
  if (from == kDateTime && to == kDate) return FloorDivide(value, kMicrosPerDay);
  return std::nullopt;
}

}  // namespace

Int128 PowerOfTen(int exponent) {
  Int128 power = 1;
  for (int i = 0; i < exponent; ++i) power *= 10;
  return power;
}

Int128 Unscaled(const Value& value) {
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? 1 : 0;
  if (const auto* number = std::get_if<int64_t>(&value)) return *number;
  return std::get<Int128>(value);
}

Value FromUnscaled(Int128 unscaled, Type type) {
  if (type == kLargeInt) return unscaled;
  if (type.kind == TypeKind::kDecimal) {
    const Int128 bound = PowerOfTen(type.precision);
    return unscaled > -bound && unscaled < bound ? Value(unscaled) : Value();
  }
  const int bits = 8 << (static_cast<int>(type.kind) - static_cast<int>(TypeKind::kTinyInt));
  const Int128 bound = Int128{1} << (bits - 1);
  return unscaled >= -bound && unscaled < bound ? Value(static_cast<int64_t>(unscaled)) : Value();
}

std::optional<Value> FoldCast(const Value& value, Type from, Type to) {
  if (from == to || IsNull(value)) return value;
  if (from == kVarchar && to == kVarbinary) return value;
  if (from == kJson || to == kJson || from.IsBytes() || to.IsBytes()) return std::nullopt;
  if (to == kVarchar) return value == Value(0.0) ? "0" : FormatValue(value, from);
  if (from == kVarchar) return FromText(std::get<std::string>(value), to);
  if (from.IsFloating()) return FromFloating(std::get<double>(value), to);
  if (from.IsTemporal()) return FromTemporal(std::get<int64_t>(value), from, to);
  return FromExact(value, from, to);
}

std::optional<Value> ConvertExactly(const Value& value, Type from, Type to) {
  std::optional<Value> converted = FoldCast(value, from, to);
  if (!converted || FoldCast(*converted, to, from) != value) return std::nullopt;
  return converted;
}

ExprPtr ParseDecimalLiteral(std::string_view text) {
  text = Trim(text);
  const auto digits = std::ranges::count_if(text, IsDigit);
  if (digits == 0 || digits > Type::kMaxPrecision) return nullptr;
  const size_t point = text.find('.');
  const auto scale = point == std::string_view::npos ? 0 : text.size() - point - 1;
  if (scale > static_cast<size_t>(digits)) return nullptr;
  const Type type = Type::Decimal(static_cast<int>(digits), static_cast<int>(scale));
  const std::optional<Value> value = ParseValue(text, type);
  return value ? MakeLiteral(*value, type) : nullptr;
}

}  // namespace freshet::plan
