#include "iceberg/bounds.h"

#include <algorithm>
#include <cmath>

#include "base/calendar.h"
#include "base/error.h"
#include "iceberg/bytes.h"

namespace freshet::iceberg {
namespace {

constexpr size_t kBoundLength = 16;  // In code points or bytes.
constexpr size_t kUuidBytes = 16;
constexpr int64_t kNanosPerMicro = 1000;

template <typename Held>
const Held& As(const Value& value) {
  const Held* held = std::get_if<Held>(&value);
  Ensure(held != nullptr, "a value has its field's type");
  return *held;
}

// The shortest big-endian two's complement.
std::string EncodeDecimal(Int128 unscaled) {
  std::string bytes;
  while (true) {
    bytes.insert(bytes.begin(), static_cast<char>(unscaled));
    if (unscaled >= -128 && unscaled < 128) return bytes;
    unscaled >>= 8;
  }
}

std::optional<Value> DecodeDecimal(std::string_view bytes) {
  if (bytes.empty() || bytes.size() > sizeof(Int128)) return std::nullopt;
  Int128 unscaled = (bytes.front() & 0x80) != 0 ? -1 : 0;
  for (const char byte : bytes) unscaled = unscaled << 8 | static_cast<unsigned char>(byte);
  return unscaled;
}

std::string EncodeUuid(std::string text) {
  std::erase(text, '-');
  const std::optional<std::string> bytes = FromHex(text);
  if (!bytes || bytes->size() != kUuidBytes) Fail(ErrorKind::kInvalid, "'{}' is not a UUID", text);
  return *bytes;
}

std::string DecodeUuid(std::string_view bytes) {
  std::string text = ToHex(bytes);
  for (const size_t position : {8, 13, 18, 23}) text.insert(position, "-");
  return text;
}

// The code point after the one given, if there is one. Both are UTF-8.
std::optional<std::string> NextCodePoint(std::string_view encoded) {
  const size_t length = encoded.size();
  if (static_cast<int>(length) != std::max(1, std::countl_one<unsigned char>(encoded.front()))) {
    return std::nullopt;
  }
  uint32_t point = encoded.front() & (length == 1 ? 0x7f : 0x7f >> length);
  for (const char byte : encoded.substr(1)) point = point << 6 | (byte & 0x3f);
  point = point == 0xd7ff ? 0xe000 : point + 1;
  if (point > 0x10ffff) return std::nullopt;

  const int extra_bytes = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  const uint32_t marker = extra_bytes == 0 ? 0 : 0xff80 >> extra_bytes;
  std::string next(1, static_cast<char>(marker | point >> 6 * extra_bytes));
  for (int i = extra_bytes - 1; i >= 0; --i) {
    next += static_cast<char>(0x80 | (point >> 6 * i & 0x3f));
  }
  if (next <= encoded) return std::nullopt;  // It was not valid UTF-8.
  return next;
}

// `zero` replaces either zero, because readers order -0.0 before 0.0 and writers may not have.
std::optional<std::string> WholeBound(const FieldType& type, const Value& value, double zero) {
  const double* number = std::get_if<double>(&value);
  if (IsNull(value) || (number != nullptr && std::isnan(*number))) return std::nullopt;
  return number != nullptr && *number == 0 ? EncodeBound(type, zero) : EncodeBound(type, value);
}

}  // namespace

std::string EncodeBound(const FieldType& type, const Value& value) {
  switch (type.kind) {
    case FieldKind::kBoolean:
      return ToLittleEndian<uint8_t>(As<bool>(value) ? 1 : 0);
    case FieldKind::kInt:
    case FieldKind::kDate:
      return ToLittleEndian(static_cast<int32_t>(As<int64_t>(value)));
    case FieldKind::kLong:
    case FieldKind::kTime:
    case FieldKind::kTimestamp:
    case FieldKind::kTimestampTz:
      return ToLittleEndian(As<int64_t>(value));
    case FieldKind::kTimestampNs:
    case FieldKind::kTimestampTzNs: {
      int64_t nanos = 0;
      if (__builtin_mul_overflow(As<int64_t>(value), kNanosPerMicro, &nanos)) {
        Fail(ErrorKind::kOverflow, "A time is out of the range of {}", FieldTypeName(type));
      }
      return ToLittleEndian(nanos);
    }
    case FieldKind::kFloat:
      return ToLittleEndian(static_cast<float>(As<double>(value)));
    case FieldKind::kDouble:
      return ToLittleEndian(As<double>(value));
    case FieldKind::kDecimal:
      return EncodeDecimal(As<Int128>(value));
    case FieldKind::kUuid:
      return EncodeUuid(As<std::string>(value));
    default:
      return As<std::string>(value);
  }
}

std::optional<Value> DecodeBound(const FieldType& type, std::string_view bytes) {
  switch (type.kind) {
    case FieldKind::kBoolean:
      if (bytes.size() == 1) return bytes.front() != 0;
      break;
    case FieldKind::kInt:
    case FieldKind::kDate:
    case FieldKind::kLong:
      if (bytes.size() == 4) return int64_t{FromLittleEndian<int32_t>(bytes)};
      [[fallthrough]];
    case FieldKind::kTime:
    case FieldKind::kTimestamp:
    case FieldKind::kTimestampTz:
      if (bytes.size() == 8) return FromLittleEndian<int64_t>(bytes);
      break;
    case FieldKind::kTimestampNs:
    case FieldKind::kTimestampTzNs:
      if (bytes.size() == 8) return FloorDivide(FromLittleEndian<int64_t>(bytes), kNanosPerMicro);
      break;
    case FieldKind::kFloat:
    case FieldKind::kDouble:
      if (bytes.size() == 4) return double{FromLittleEndian<float>(bytes)};
      if (bytes.size() == 8) return FromLittleEndian<double>(bytes);
      break;
    case FieldKind::kDecimal:
      return DecodeDecimal(bytes);
    case FieldKind::kUuid:
      if (bytes.size() == kUuidBytes) return DecodeUuid(bytes);
      break;
    case FieldKind::kString:
    case FieldKind::kFixed:
    case FieldKind::kBinary:
      return std::string(bytes);
    default:
      break;
  }
  return std::nullopt;
}

void SetBounds(ColumnStats& stats, const FieldType& type, const Value& least,
               const Value& greatest) {
  stats.lower_bound = WholeBound(type, least, -0.0);
  stats.upper_bound = WholeBound(type, greatest, 0.0);
  const bool is_text = type.kind == FieldKind::kString;
  if ((!is_text && type.kind != FieldKind::kBinary) || stats.field_id == kDeletePathFieldId) return;

  const auto prefix = [&](std::string_view bound) {
    return is_text ? FirstCodePoints(bound, kBoundLength) : bound.substr(0, kBoundLength);
  };
  if (stats.lower_bound) stats.lower_bound->resize(prefix(*stats.lower_bound).size());
  if (stats.upper_bound && prefix(*stats.upper_bound) != *stats.upper_bound) {
    stats.upper_bound = AbovePrefix(type, prefix(*stats.upper_bound));
  }
}

std::optional<std::string> AbovePrefix(const FieldType& type, std::string_view prefix) {
  if (type.kind != FieldKind::kString) {
    while (prefix.ends_with('\xff')) prefix.remove_suffix(1);
    if (prefix.empty()) return std::nullopt;
    std::string above(prefix);
    above.back() = static_cast<char>(above.back() + 1);
    return above;
  }
  for (size_t count = CountCodePoints(prefix); count > 0; --count) {
    const std::string_view kept = FirstCodePoints(prefix, count - 1);
    if (const auto next = NextCodePoint(prefix.substr(kept.size()))) {
      return std::string(kept) + *next;
    }
    prefix = kept;
  }
  return std::nullopt;
}

}  // namespace freshet::iceberg
