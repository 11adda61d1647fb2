#include "scan/projection.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/strings.h"
#include "engine/query.h"
#include "iceberg/column_range.h"
#include "plan/printer.h"
#include "scan/stamps.h"
#include "scan/terms.h"

namespace freshet::scan {
namespace {

using iceberg::Field;
using iceberg::FieldKind;

bool HasIds(std::span<const StoredColumn> columns) {
  return std::ranges::any_of(columns, [](const StoredColumn& c) { return c.id.has_value(); });
}

void ApplyNames(const FieldNames& names, const Field& field, std::vector<StoredColumn>& columns) {
  const auto known = names.find(field.id);
  if (known == names.end()) return;
  // If the file has several of the names, the oldest is the one that it was imported under.
  for (const std::string& name : known->second) {
    const auto column = std::ranges::find(columns, name, &StoredColumn::name);
    if (column == columns.end()) continue;
    column->id = field.id;
    return;
  }
}

// Without ids or a mapping, members can only be found by name. That is refused if one of them may
// have been renamed.
void MatchByName(const Field& field, std::vector<StoredColumn>& members) {
  size_t found = 0;
  for (const Field& member : field.type.children) {
    const auto stored = std::ranges::find(members, member.name, &StoredColumn::name);
    if (stored == members.end()) continue;
    stored->id = member.id;
    ++found;
  }
  if (found < std::min(members.size(), field.type.children.size())) {
    Fail(ErrorKind::kUnsupported, "the members of {} have no field ids, and other names",
         field.name);
  }
}

std::optional<std::string> AsTimestamp(StoredKind stored, const std::string& term) {
  switch (stored) {
    case StoredKind::kDate:
    case StoredKind::kTimestamp:
      return term + "::TIMESTAMP";
    case StoredKind::kZonedTimestamp:  // A cast would consult the calendar for every row.
      return Format("make_timestamp(epoch_us({}))", term);
    case StoredKind::kNanoTimestamp:  // Rounded down, as partitions and bounds are.
      return Format("make_timestamp(epoch_ns({0}) // 1000 - (epoch_ns({0}) % 1000 < 0)::BIGINT)",
                    term);
    default:
      return std::nullopt;
  }
}

// Nothing if the column cannot hold values of the field.
std::optional<std::string> AsPrimitive(const Field& field, const StoredColumn& column,
                                       const std::string& term) {
  using enum StoredKind;
  const StoredKind stored = column.kind;
  const auto cast_if = [&](bool fits) -> std::optional<std::string> {
    if (!fits) return std::nullopt;
    return Format("{}::{}", term, plan::PrintType(ReadType(field)));
  };
  switch (field.type.kind) {
    case FieldKind::kBoolean:
      return cast_if(stored == kBoolean);
    case FieldKind::kInt:
    case FieldKind::kLong:
      return cast_if(stored == kInteger);
    case FieldKind::kFloat:
      return cast_if(stored == kFloat);
    case FieldKind::kDouble:
      return cast_if(stored == kFloat || stored == kDouble);
    case FieldKind::kDecimal:
      return cast_if((stored == kDecimal && column.scale <= field.type.scale) ||
                     (stored == kInteger && column.precision == kUnsignedLongDigits));
    case FieldKind::kDate:
      return cast_if(stored == kDate);
    case FieldKind::kTime:
      if (stored != kTime) return std::nullopt;
      return Format("replace(strftime(DATE '1970-01-01' + {}::TIME, '%H:%M:%S.%f'), '.000000', '')",
                    term);
    case FieldKind::kTimestamp:
    case FieldKind::kTimestampTz:
    case FieldKind::kTimestampNs:
    case FieldKind::kTimestampTzNs:
      return AsTimestamp(stored, term);
    case FieldKind::kString:
      return stored == kBytes ? Format("decode({})", term) : cast_if(stored == kText);
    case FieldKind::kUuid:
      return stored == kBytes ? term + "::UUID::VARCHAR"
                              : cast_if(stored == kUuid || stored == kText);
    case FieldKind::kFixed:
    case FieldKind::kBinary:
      return stored == kText ? Format("encode({}::VARCHAR)", term) : cast_if(stored == kBytes);
    default:
      return std::nullopt;
  }
}

std::string Literal(const Value& value, const Field& field) {
  return plan::PrintLiteral(iceberg::SqlValue(value, field.type), ReadType(field));
}

}  // namespace

Projection::Projection(const iceberg::TableMetadata& table, std::vector<StoredColumn> columns,
                       std::span<const iceberg::DataFile* const> files)
    : table_(table),
      columns_(std::move(columns)),
      files_(files),
      names_(columns_.size()),
      lacks_ids_(!HasIds(columns_)) {
  for (size_t i = 0; i < names_.size(); ++i) names_[i] = ColumnName(i);
  if (!lacks_ids_) return;
  mapping_ = files.front()->content == iceberg::FileContent::kPositionDeletes
                 ? FieldNames{{iceberg::kDeletePathFieldId, {"file_path"}},
                              {iceberg::kDeletePositionFieldId, {"pos"}}}
                 : iceberg::NameMapping(table);
  if (mapping_) return;
  // Iceberg's Java library then numbers the columns from 1, which cannot fit a table that has a 0.
  if (table.FindField(0) != nullptr) {
    Fail(ErrorKind::kUnsupported, "it has no field ids, and its table has no name mapping");
  }
  for (size_t i = 0; i < columns_.size(); ++i) columns_[i].id = static_cast<int>(i + 1);
}

// Columns are renamed by position, so their own names cannot clash with DuckDB's or each other.
std::string Projection::From(const std::vector<std::string>& paths) const {
  return Format("read_parquet({}, hive_partitioning = false) t({})", engine::FileList(paths),
                Join(names_, ", "));
}

std::string Projection::ColumnName(size_t place) { return Format("p{}", place); }

std::vector<size_t> Projection::Places(std::span<const Field> fields) const {
  std::set<size_t> places;
  std::vector<StoredColumn> named;
  for (const Field& field : fields) {
    if (mapping_) ApplyNames(*mapping_, field, named = columns_);
    const std::vector<StoredColumn>& columns = mapping_ ? named : columns_;
    const auto column = std::ranges::find(columns, field.id, &StoredColumn::id);
    if (column != columns.end()) places.insert(column - columns.begin());
  }
  return {places.begin(), places.end()};
}

std::string Projection::Select(const Field& field) const {
  if (!mapping_) return Member(field, columns_, names_);
  std::vector<StoredColumn> columns = columns_;
  ApplyNames(*mapping_, field, columns);
  return Member(field, columns, names_);
}

std::string Projection::Member(const Field& field, std::span<const StoredColumn> columns,
                               std::span<const std::string> terms) const {
  const auto column = std::ranges::find(columns, field.id, &StoredColumn::id);
  if (column == columns.end() || (lacks_ids_ && IsInPartition(field) && !field.type.IsNested())) {
    return StandIn(field);
  }
  std::string value = Convert(field, *column, terms[column - columns.begin()]);
  // A footer's bounds may leave out NaN, and its Bloom filter tells -0.0 from 0.0. The product
  // keeps DuckDB from trusting them. Its own can_have_nan would make every maximum NaN.
  const bool is_floating =
      field.type.kind == FieldKind::kFloat || field.type.kind == FieldKind::kDouble;
  if (is_floating) return Format("({} * 1)", value);
  return value;
}

std::string Projection::Convert(const Field& field, const StoredColumn& column,
                                const std::string& term) const {
  const FieldKind kind = field.type.kind;
  if (kind == FieldKind::kUnknown || column.kind == StoredKind::kNull) return Literal({}, field);
  if (kind == FieldKind::kStruct && column.kind == StoredKind::kStruct) {
    std::vector<StoredColumn> members = column.children;
    if (mapping_) {
      for (const Field& member : field.type.children) ApplyNames(*mapping_, member, members);
    } else if (!HasIds(members)) {
      MatchByName(field, members);
    }
    std::vector<std::string> terms(members.size(), term);
    for (size_t i = 0; !column.is_unwrapped && i < terms.size(); ++i) {
      terms[i] = Format("struct_extract_at({}, {})", term, i + 1);
    }
    return Rebuild(field, column.is_unwrapped ? "true" : term, [&](size_t i, const std::string&) {
      return Member(field.type.children[i], members, terms);
    });
  }
  if ((kind == FieldKind::kList && column.kind == StoredKind::kList) ||
      (kind == FieldKind::kMap && column.kind == StoredKind::kMap)) {
    return Rebuild(field, term, [&](size_t i, const std::string& old) {
      return Convert(field.type.children[i], column.children[i], old);
    });
  }
  std::optional<std::string> value = AsPrimitive(field, column, term);
  if (!value) {
    Fail(ErrorKind::kUnsupported, "its column {} does not hold the type of the field {}, {}",
         column.name, field.name, iceberg::FieldTypeName(field.type));
  }
  return std::move(*value);
}

std::string Projection::StandIn(const Field& field) const {
  const bool is_in_partition = IsInPartition(field);
  if (is_in_partition && field.type.IsNested()) {
    return Rebuild(field, "true",
                   [&](size_t i, const std::string&) { return StandIn(field.type.children[i]); });
  }
  if (field.has_unreadable_default && !is_in_partition) {
    Fail(ErrorKind::kUnsupported, "it lacks the field {}, whose default value is not supported",
         field.name);
  }
  std::vector<std::string> values;
  const bool is_stamp = field.id == StampField().id;
  for (const iceberg::DataFile* file : is_in_partition || is_stamp ? files_ : files_.first(1)) {
    const Value value =
        is_stamp ? StampOf(*file)
                 : iceberg::IdentityValue(table_, *file, field.id).value_or(field.initial_default);
    if (field.required && IsNull(value)) {
      Fail(ErrorKind::kUnsupported, "it lacks the required field {}, with the id {}", field.name,
           field.id);
    }
    values.push_back(Literal(value, field));
  }
  return PerFile(values, "t.file_index::BIGINT");
}

// Also true for a struct with such a member.
bool Projection::IsInPartition(const Field& field) const {
  if (field.type.kind != FieldKind::kStruct) {
    return iceberg::IdentityValue(table_, *files_.front(), field.id).has_value();
  }
  return std::ranges::any_of(field.type.children, [&](const Field& f) { return IsInPartition(f); });
}

}  // namespace freshet::scan
