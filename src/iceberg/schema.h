#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/type.h"
#include "base/value.h"

namespace freshet::iceberg {

enum class FieldKind : uint8_t {
  kBoolean,
  kInt,
  kLong,
  kFloat,
  kDouble,
  kDecimal,
  kDate,
  kTime,
  kTimestamp,
  kTimestampTz,
  kString,
  kUuid,
  kFixed,
  kBinary,
  kStruct,
  kList,
  kMap,
};

struct Field;

// A Value of a field is held as for its SqlType. A timestamptz is in UTC, a uuid is lower-case
// text, and a time is microseconds since midnight.
struct FieldType {
  FieldKind kind = FieldKind::kString;
  int precision = 0;  // Decimals only.
  int scale = 0;
  int length = 0;  // Fixed only.
  // A struct's fields; a list's "element"; a map's "key" and "value".
  std::vector<Field> children;

  bool IsNested() const { return kind >= FieldKind::kStruct; }
  bool IsFloating() const { return kind == FieldKind::kFloat || kind == FieldKind::kDouble; }
  bool operator==(const FieldType&) const;
};

struct Field {
  int id = 0;
  std::string name;
  FieldType type;
  bool required = false;
  std::string doc;
  // What the field holds in files that were written before it was added. Primitive types only.
  Value initial_default;

  bool operator==(const Field&) const = default;
};

struct Schema {
  int id = 0;
  std::vector<Field> fields;
  std::vector<int> identifier_field_ids;

  // Searches every level of nesting. Null if there is no such field.
  const Field* FindField(int field_id) const;

  bool operator==(const Schema&) const = default;
};

// The SQL type that a field is read as. Nothing for time and nested types. Both timestamps are
// DATETIME and a uuid is VARCHAR: `field.type.kind` tells them apart.
std::optional<Type> SqlType(const Field& field);
std::optional<Type> SqlType(const FieldType& type);

// The type that stores a SQL type. TINYINT and SMALLINT become int, LARGEINT decimal(38,0), and
// JSON and NULL string, so SqlType does not always lead back.
FieldType StoredType(Type type);

// As the specification spells it: "long", "decimal(9, 2)", "list<string>".
std::string FieldTypeName(const FieldType& type);

}  // namespace freshet::iceberg
