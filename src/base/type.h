#pragma once

#include <cstdint>
#include <string>

namespace freshet {

// Numeric kinds are listed from narrow to wide.
enum class TypeKind : uint8_t {
  kNull,  // The type of a bare NULL.
  kBoolean,
  kTinyInt,
  kSmallInt,
  kInt,
  kBigInt,
  kLargeInt,
  kDecimal,
  kFloat,
  kDouble,
  kDate,
  kDateTime,  // Microseconds, no zone.
  kVarchar,
  kVarbinary,
  kJson,
};

// A SQL type. Every type admits NULL.
struct Type {
  TypeKind kind = TypeKind::kNull;
  int precision = 0;  // Decimals only.
  int scale = 0;

  static constexpr int kMaxPrecision = 38;
  static constexpr Type Decimal(int precision, int scale) {
    return {TypeKind::kDecimal, precision, scale};
  }

  bool IsInteger() const { return kind >= TypeKind::kTinyInt && kind <= TypeKind::kLargeInt; }
  bool IsFloating() const { return kind == TypeKind::kFloat || kind == TypeKind::kDouble; }
  bool IsNumeric() const { return kind >= TypeKind::kTinyInt && kind <= TypeKind::kDouble; }
  bool IsTemporal() const { return kind == TypeKind::kDate || kind == TypeKind::kDateTime; }

  bool operator==(const Type&) const = default;
};

inline constexpr Type kNullType{TypeKind::kNull};
inline constexpr Type kBoolean{TypeKind::kBoolean};
inline constexpr Type kTinyInt{TypeKind::kTinyInt};
inline constexpr Type kSmallInt{TypeKind::kSmallInt};
inline constexpr Type kInt{TypeKind::kInt};
inline constexpr Type kBigInt{TypeKind::kBigInt};
inline constexpr Type kLargeInt{TypeKind::kLargeInt};
inline constexpr Type kFloat{TypeKind::kFloat};
inline constexpr Type kDouble{TypeKind::kDouble};
inline constexpr Type kDate{TypeKind::kDate};
inline constexpr Type kDateTime{TypeKind::kDateTime};
inline constexpr Type kVarchar{TypeKind::kVarchar};
inline constexpr Type kVarbinary{TypeKind::kVarbinary};
inline constexpr Type kJson{TypeKind::kJson};

// As users write it: "BIGINT", "DECIMAL(12,2)".
std::string TypeName(Type type);

}  // namespace freshet
