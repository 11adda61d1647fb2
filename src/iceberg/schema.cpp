#include "iceberg/schema.h"

#include "base/format.h"
#include "base/strings.h"

namespace freshet::iceberg {
namespace {

const Field* FindIn(const std::vector<Field>& fields, int id) {
  for (const Field& field : fields) {
    if (field.id == id) return &field;
    if (const Field* child = FindIn(field.type.children, id)) return child;
  }
  return nullptr;
}

}  // namespace

bool FieldType::operator==(const FieldType&) const = default;

const Field* Schema::FindField(int field_id) const { return FindIn(fields, field_id); }

std::optional<Type> SqlType(const Field& field) { return SqlType(field.type); }

std::optional<Type> SqlType(const FieldType& type) {
  switch (type.kind) {
    case FieldKind::kBoolean:
      return kBoolean;
    case FieldKind::kInt:
      return kInt;
    case FieldKind::kLong:
      return kBigInt;
    case FieldKind::kFloat:
      return kFloat;
    case FieldKind::kDouble:
      return kDouble;
    case FieldKind::kDecimal:
      return Type::Decimal(type.precision, type.scale);
    case FieldKind::kDate:
      return kDate;
    case FieldKind::kTimestamp:
    case FieldKind::kTimestampTz:
      return kDateTime;
    case FieldKind::kString:
    case FieldKind::kUuid:
      return kVarchar;
    case FieldKind::kFixed:
    case FieldKind::kBinary:
      return kVarbinary;
    default:
      return std::nullopt;
  }
}

FieldType StoredType(Type type) {
  switch (type.kind) {
    case TypeKind::kBoolean:
      return {FieldKind::kBoolean};
    case TypeKind::kTinyInt:
    case TypeKind::kSmallInt:
    case TypeKind::kInt:
      return {FieldKind::kInt};
    case TypeKind::kBigInt:
      return {FieldKind::kLong};
    case TypeKind::kLargeInt:
      return {FieldKind::kDecimal, Type::kMaxPrecision, 0};
    case TypeKind::kDecimal:
      return {FieldKind::kDecimal, type.precision, type.scale};
    case TypeKind::kFloat:
      return {FieldKind::kFloat};
    case TypeKind::kDouble:
      return {FieldKind::kDouble};
    case TypeKind::kDate:
      return {FieldKind::kDate};
    case TypeKind::kDateTime:
      return {FieldKind::kTimestamp};
    case TypeKind::kVarbinary:
      return {FieldKind::kBinary};
    case TypeKind::kNull:
    case TypeKind::kVarchar:
    case TypeKind::kJson:
      break;
  }
  return {FieldKind::kString};
}

std::string FieldTypeName(const FieldType& type) {
  static constexpr const char* kNames[] = {
      "boolean",     "int",    "long", "float", "double", "decimal", "date", "time", "timestamp",
      "timestamptz", "string", "uuid", "fixed", "binary", "struct",  "list", "map"};
  const char* name = kNames[static_cast<int>(type.kind)];
  if (type.kind == FieldKind::kDecimal)
    return Format("decimal({}, {})", type.precision, type.scale);
  if (type.kind == FieldKind::kFixed) return Format("fixed[{}]", type.length);
  if (!type.IsNested()) return name;
  return Format("{}<{}>", name, Join(type.children, ", ", [&](const Field& child) {
                  return (type.kind == FieldKind::kStruct ? child.name + ": " : "") +
                         FieldTypeName(child.type);
                }));
}

}  // namespace freshet::iceberg
