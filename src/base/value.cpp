#include "base/value.h"

#include <charconv>
#include <cmath>

#include "base/calendar.h"
#include "base/format.h"
#include "base/strings.h"

namespace freshet {
namespace {

using Magnitude = unsigned __int128;

std::string FormatScaled(Int128 unscaled, int scale) {
  const Magnitude magnitude = unscaled < 0 ? -static_cast<Magnitude>(unscaled) : unscaled;
  std::string digits = Format("{:0{}}", magnitude, scale + 1);
  if (scale > 0) digits.insert(digits.size() - scale, ".");
  return unscaled < 0 ? "-" + digits : digits;
}

// Fails if digits other than zeros would be lost.
std::optional<Int128> ParseScaled(std::string_view text, int scale) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  const size_t point = text.find('.');
  std::string digits(text.substr(0, point));
  std::string_view fraction = point == std::string_view::npos ? "" : text.substr(point + 1);
  if (digits.empty() && fraction.empty()) return std::nullopt;
  while (fraction.ends_with('0')) fraction.remove_suffix(1);
  if (fraction.size() > static_cast<size_t>(scale)) return std::nullopt;
  digits.append(fraction).append(scale - fraction.size(), '0');

  Int128 number = 0;
  for (const char digit : digits) {
    if (digit < '0' || digit > '9' || __builtin_mul_overflow(number, 10, &number) ||
        __builtin_add_overflow(number, negative ? '0' - digit : digit - '0', &number)) {
      return std::nullopt;
    }
  }
  return number;
}

std::optional<Value> ParseExactNumber(std::string_view text, Type type) {
  const std::optional<Int128> number = ParseScaled(text, type.scale);
  if (!number) return std::nullopt;
  if (type.kind == TypeKind::kLargeInt) return *number;
  if (type.kind == TypeKind::kDecimal) {
    Int128 bound = 1;
    for (int i = 0; i < type.precision; ++i) bound *= 10;
    if (*number <= -bound || *number >= bound) return std::nullopt;
    return *number;
  }
  const int bits = 8 << (static_cast<int>(type.kind) - static_cast<int>(TypeKind::kTinyInt));
  const Int128 bound = Int128{1} << (bits - 1);
  if (*number < -bound || *number >= bound) return std::nullopt;
  return static_cast<int64_t>(*number);
}

template <typename Floating>
std::optional<Value> ParseFloating(std::string_view text) {
  Floating number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return static_cast<double>(number);
}

}  // namespace

std::string FormatValue(const Value& value, Type type) {
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* number = std::get_if<int64_t>(&value)) {
    if (type.kind == TypeKind::kDate) return FormatDate(*number);
    if (type.kind == TypeKind::kDateTime) return FormatDateTime(*number);
    return std::to_string(*number);
  }
  if (const auto* unscaled = std::get_if<Int128>(&value))
    return FormatScaled(*unscaled, type.scale);
  if (const auto* number = std::get_if<double>(&value)) {
    if (std::isnan(*number)) return "nan";
    return type == kFloat ? Format("{}", static_cast<float>(*number)) : Format("{}", *number);
  }
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "1" : "0";
  return "NULL";
}

std::optional<Value> ParseValue(std::string_view text, Type type) {
  switch (type.kind) {
    case TypeKind::kNull:
    case TypeKind::kArray:
    case TypeKind::kMap:
    case TypeKind::kStruct:
      return std::nullopt;
    case TypeKind::kBoolean:
      if (text == "1" || EqualsIgnoreCase(text, "true")) return true;
      if (text == "0" || EqualsIgnoreCase(text, "false")) return false;
      return std::nullopt;
    case TypeKind::kFloat:
      return ParseFloating<float>(text);
    case TypeKind::kDouble:
      return ParseFloating<double>(text);
    case TypeKind::kDate:
    case TypeKind::kDateTime: {
      const std::optional<int64_t> micros = ParseDateTime(text);
      if (!micros) return std::nullopt;
      if (type == kDateTime) return *micros;
      if (*micros % kMicrosPerDay != 0) return std::nullopt;
      return *micros / kMicrosPerDay;
    }
    case TypeKind::kVarchar:
    case TypeKind::kVarbinary:
    case TypeKind::kJson:
      return std::string(text);
    default:
      return ParseExactNumber(text, type);
  }
}

}  // namespace freshet
