#pragma once

#include <cstdint>
#include <string>
#include <vector>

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
  kBitmap,
  kHll,
  kPercentile,
  kJson,
  kArray,
  kMap,
  kStruct,
};

struct Member;

// A SQL type. Every type admits NULL.
struct Type {
  TypeKind kind = TypeKind::kNull;
  int precision = 0;  // Decimals only.
  int scale = 0;
  // Nested types only. Equal lists are one object, which lives as long as the process.
  const std::vector<Member>* members = nullptr;

  static constexpr int kMaxPrecision = 38;
  static constexpr Type Decimal(int precision, int scale) {
    return {TypeKind::kDecimal, precision, scale};
  }
  static Type Array(Type element);
  static Type Map(Type key, Type value);
  static Type Struct(std::vector<Member> members);  // REQUIRES: at least one member.

  bool IsInteger() const { return kind >= TypeKind::kTinyInt && kind <= TypeKind::kLargeInt; }
  bool IsFloating() const { return kind == TypeKind::kFloat || kind == TypeKind::kDouble; }
  bool IsNumeric() const { return kind >= TypeKind::kTinyInt && kind <= TypeKind::kDouble; }
  bool IsTemporal() const { return kind == TypeKind::kDate || kind == TypeKind::kDateTime; }
  bool IsNested() const { return kind >= TypeKind::kArray; }
  // A summary of many values, held as bytes. It can be merged, but not compared or nested.
  bool IsSketch() const { return kind >= TypeKind::kBitmap && kind <= TypeKind::kPercentile; }
  bool HasOrder() const { return kind <= TypeKind::kVarbinary; }
  bool IsBytes() const { return kind == TypeKind::kVarbinary || IsSketch(); }

  // An array's "element"; a map's "key" and "value"; a struct's fields. Empty for other types.
  const std::vector<Member>& Members() const;
  // Whether this type, or a member at any depth, is of that kind.
  bool Contains(TypeKind wanted) const;
  // The same nested type with other member types. REQUIRES: one for each member.
  Type WithMemberTypes(const std::vector<Type>& types) const;

  bool operator==(const Type&) const = default;
};

struct Member {
  std::string name;
  Type type;

  bool operator==(const Member&) const = default;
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
inline constexpr Type kBitmap{TypeKind::kBitmap};
inline constexpr Type kHll{TypeKind::kHll};
inline constexpr Type kPercentile{TypeKind::kPercentile};
inline constexpr Type kJson{TypeKind::kJson};

// As users write it: "BIGINT", "DECIMAL(12,2)", "MAP<VARCHAR,ARRAY<INT>>", "STRUCT<a INT, b DATE>".
std::string TypeName(Type type);

}  // namespace freshet
