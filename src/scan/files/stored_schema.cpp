#include "scan/files/stored_schema.h"

#include <algorithm>
#include <orc/OrcFile.hh>
#include <set>

#include "base/error.h"
#include "base/strings.h"
#include "iceberg/damage.h"
#include "scan/formats/orc_columns.h"
#include "scan/formats/orc_input.h"
#include "scan/parquet_footer.h"

namespace freshet::scan::files {
namespace {

using iceberg::Field;
using iceberg::FieldKind;
using iceberg::FieldType;

constexpr int kNoId = -1;
constexpr int kIntDigits = 10;

FieldType Opaque(std::string name) {
  return {.kind = FieldKind::kOpaque, .opaque_name = std::move(name)};
}

FieldType Decimal(int precision, int scale) {
  if (precision < 1 || precision > Type::kMaxPrecision || scale < 0 || scale > precision) {
    return Opaque(Format("decimal({}, {})", precision, scale));
  }
  return {FieldKind::kDecimal, precision, scale};
}

FieldType TypeOf(const StoredColumn& column) {
  using enum FieldKind;
  // In the order of StoredKind.
  static constexpr FieldKind kKinds[] = {
      kUnknown,     kBoolean,     kInt,    kFloat, kDouble, kDecimal, kDate,   kTime, kTimestamp,
      kTimestampTz, kTimestampNs, kString, kUuid,  kBinary, kOpaque,  kStruct, kList, kMap};
  const FieldKind kind = kKinds[static_cast<size_t>(column.kind)];
  if (kind == kDecimal || (kind == kInt && column.precision == kUnsignedLongDigits)) {
    return Decimal(column.precision, column.scale);
  }
  if (kind == kOpaque) return Opaque("an unsupported Parquet type");
  FieldType type{kind == kInt && column.precision > kIntDigits ? kLong : kind};
  for (const StoredColumn& child : column.children) {
    type.children.push_back({child.id.value_or(kNoId), child.name, TypeOf(child)});
  }
  return type;
}

std::string MemberName(const orc::Type& parent, uint64_t place) {
  if (parent.getKind() == orc::STRUCT) return parent.getFieldName(place);
  if (parent.getKind() == orc::LIST) return "element";
  return place == 0 ? "key" : "value";
}

FieldType TypeOf(const orc::Type& stored) {
  using enum FieldKind;
  // In the order of orc::TypeKind.
  static constexpr FieldKind kKinds[] = {
      kBoolean, kInt, kInt,    kInt,    kLong,    kFloat, kDouble, kString, kBinary,     kTimestamp,
      kList,    kMap, kStruct, kOpaque, kDecimal, kDate,  kString, kString, kTimestampTz};
  const auto index = static_cast<size_t>(stored.getKind());
  FieldType type{index < std::size(kKinds) ? kKinds[index] : kOpaque};
  if (type.kind == kOpaque) return Opaque(stored.toString());
  if (type.kind == kDecimal) {
    return Decimal(static_cast<int>(stored.getPrecision()), static_cast<int>(stored.getScale()));
  }
  for (uint64_t i = 0; i < stored.getSubtypeCount(); ++i) {
    const orc::Type& child = *stored.getSubtype(i);
    type.children.push_back(
        {formats::OrcFieldId(child).value_or(kNoId), MemberName(stored, i), TypeOf(child)});
  }
  return type;
}

StoredSchema ReadParquet(const std::string& path) {
  const ParquetFooter footer = ReadParquetFooter(path);
  const StoredColumn root{.kind = StoredKind::kStruct,
                          .children = ParseParquetSchema(footer.schema)};
  return {footer.rows, TypeOf(root).children};
}

StoredSchema ReadOrc(const std::string& path) {
  try {
    const auto file = orc::createReader(std::make_unique<formats::OrcInput>(path), {});
    if (file->getType().getKind() != orc::STRUCT) {
      Fail(ErrorKind::kUnsupported, "its rows are not structs");
    }
    return {static_cast<int64_t>(file->getNumberOfRows()), TypeOf(file->getType()).children};
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {  // ORC's library reports damage by many types.
    Fail(ErrorKind::kCorrupt, "{}", error.what());
  }
}

// The readers find a struct's members by id if any has one, and else by position or name.
void SupplyIds(std::vector<Field>& fields, bool is_struct, int& last_id) {
  std::set<int> ids;
  for (const Field& field : fields) ids.insert(field.id);
  const bool has_none = ids.size() == 1 && ids.contains(kNoId);
  if (is_struct && !has_none && (ids.size() < fields.size() || ids.contains(kNoId))) {
    Fail(ErrorKind::kUnsupported, "its columns have field ids, but not one of their own each");
  }
  for (Field& field : fields) {
    if (field.id == kNoId) field.id = ++last_id;
  }
  for (Field& field : fields) {
    SupplyIds(field.type.children, field.type.kind == FieldKind::kStruct, last_id);
  }
}

}  // namespace

StoredSchema ReadStoredSchema(const std::string& format, const std::string& path) {
  return iceberg::NamingFile("file", path, [&] {
    StoredSchema schema = format == "ORC" ? ReadOrc(path) : ReadParquet(path);
    int last_id = std::max(iceberg::HighestFieldId(schema.fields), 0);
    const bool lacks_ids = !schema.fields.empty() && schema.fields.front().id == kNoId;
    if (lacks_ids && last_id > 0) {
      Fail(ErrorKind::kUnsupported, "only some of its columns have field ids");
    }
    SupplyIds(schema.fields, true, last_id);
    return schema;
  });
}

}  // namespace freshet::scan::files
