#include "iceberg/column_range.h"

#include <cmath>
#include <limits>

#include "base/calendar.h"
#include "iceberg/bounds.h"
#include "iceberg/bytes.h"

namespace freshet::iceberg {
namespace {

bool IsNan(const Value& value) {
  const double* number = std::get_if<double>(&value);
  return number != nullptr && std::isnan(*number);
}

// The first day or microsecond of a year, month, day or hour. Nothing if that is absurdly far off.
std::optional<int64_t> StartOf(TransformKind unit, const FieldType& source, int64_t count) {
  constexpr int64_t kFarthestYears = 20'000;
  if (unit == TransformKind::kHour) {
    if (std::abs(count) > kFarthestYears * 365 * 24) return std::nullopt;
    return count * kMicrosPerHour;
  }
  int64_t days = count;
  if (unit != TransformKind::kDay) {
    const int64_t months = unit == TransformKind::kYear ? count * 12 : count;
    const int64_t years = FloorDivide(months, 12);
    if (std::abs(years) > kFarthestYears) return std::nullopt;
    days = ToDays({static_cast<int>(1970 + years), static_cast<int>(months - years * 12 + 1), 1});
  }
  if (std::abs(days) > kFarthestYears * 365) return std::nullopt;
  return source.kind == FieldKind::kDate ? days : days * kMicrosPerDay;
}

ColumnRange TimeRange(TransformKind unit, const FieldType& source, int64_t least,
                      int64_t greatest) {
  if (least != static_cast<int32_t>(least) || greatest != static_cast<int32_t>(greatest)) return {};
  // Early Java writers put times before 1970 one partition too high.
  if (least <= 0 && !(unit == TransformKind::kDay && source.kind == FieldKind::kDate)) --least;
  ColumnRange range;
  if (const auto start = StartOf(unit, source, least)) range.lower = *start;
  if (const auto end = StartOf(unit, source, greatest + 1)) range.upper = *end - 1;
  return range;
}

ColumnRange TruncatedRange(int width, const FieldType& source, const Value& least,
                           const Value& greatest) {
  ColumnRange range{.lower = least};
  if (const auto* text = std::get_if<std::string>(&greatest)) {
    const size_t length = source.kind == FieldKind::kString ? CountCodePoints(*text) : text->size();
    if (length < static_cast<size_t>(width)) {
      range.upper = greatest;
    } else if (auto above = AbovePrefix(source, *text)) {
      range.upper = std::move(*above);
    }
  } else if (const auto* unscaled = std::get_if<Int128>(&greatest)) {
    Int128 upper = 0;
    if (!__builtin_add_overflow(*unscaled, width - 1, &upper)) range.upper = upper;
  } else {
    // The lowest ints and longs wrap around to the highest partitions, and a long was perhaps an
    // int when it was written.
    const int64_t number = std::get<int64_t>(greatest);
    for (const int64_t highest :
         {int64_t{std::numeric_limits<int32_t>::max()}, std::numeric_limits<int64_t>::max()}) {
      if (number > highest - width && (number <= highest || least <= Value(highest))) {
        range.lower.reset();
      }
    }
    int64_t upper = 0;
    if (!__builtin_add_overflow(number, width - 1, &upper)) range.upper = upper;
  }
  return range;
}

// Null unless the file's partition tuple can be read with its spec.
const PartitionSpec* SpecOf(const TableMetadata& table, const DataFile& file) {
  const PartitionSpec* spec = table.FindSpec(file.spec_id);
  return spec != nullptr && spec->fields.size() == file.partition.size() ? spec : nullptr;
}

ColumnRange OnlyValue(const Value& value) {
  if (IsNull(value)) return {.may_have_nan = false, .all_null = true};
  if (IsNan(value)) return {.may_have_null = false};
  return {.lower = value, .upper = value, .may_have_null = false, .may_have_nan = false};
}

}  // namespace

std::optional<Value> ColumnRange::Constant() const {
  if (all_null) return Value();
  if (may_have_null || may_have_nan || !lower || lower != upper) return std::nullopt;
  const double* number = std::get_if<double>(&*lower);
  if (number != nullptr && std::signbit(*number) != std::signbit(std::get<double>(*upper))) {
    return std::nullopt;
  }
  return lower;
}

ColumnRange StatisticsRange(const DataFile& file, const Field& field) {
  ColumnRange range{.may_have_nan = field.type.IsFloating()};
  const ColumnStats* stats = file.FindColumn(field.id);
  if (stats == nullptr) return range;
  range.may_have_null = stats->null_count != 0;
  range.may_have_nan &= stats->nan_count != 0;
  range.all_null = file.record_count > 0 && stats->null_count == file.record_count &&
                   stats->value_count.value_or(file.record_count) == file.record_count;
  // Writers disagree on the order of UUIDs.
  if (field.type.kind == FieldKind::kUuid) return range;
  if (stats->lower_bound) range.lower = DecodeBound(field.type, *stats->lower_bound);
  if (stats->upper_bound) range.upper = DecodeBound(field.type, *stats->upper_bound);
  // A writer that let NaN into one bound may have got the other wrong too.
  if ((range.lower && IsNan(*range.lower)) || (range.upper && IsNan(*range.upper))) {
    return {.may_have_null = range.may_have_null};
  }
  return range;
}

ColumnRange RangeOf(const TableMetadata& table, const DataFile& file, const Field& field) {
  if (const auto value = IdentityValue(table, file, field.id)) return OnlyValue(*value);
  ColumnRange range = file.content == FileContent::kData
                          ? StatisticsRange(file, field)
                          : ColumnRange{.may_have_nan = field.type.IsFloating()};
  const PartitionSpec* spec = SpecOf(table, file);
  for (size_t i = 0; spec != nullptr && i < spec->fields.size(); ++i) {
    const Transform& transform = spec->fields[i].transform;
    if (spec->fields[i].source_id != field.id || transform.kind == TransformKind::kVoid ||
        !CanTransform(transform, field.type)) {
      continue;
    }
    const Value& value = file.partition[i];
    if (IsNull(value)) return OnlyValue(value);
    range.may_have_null = false;
    ColumnRange implied = SourceRange(transform, field.type, value, value);
    if (implied.lower > range.lower) range.lower = std::move(implied.lower);
    if (implied.upper && (!range.upper || implied.upper < range.upper)) {
      range.upper = std::move(implied.upper);
    }
  }
  return range;
}

ColumnRange SourceRange(const Transform& transform, const FieldType& source, const Value& least,
                        const Value& greatest) {
  if (!CanTransform(transform, source)) return {};
  switch (transform.kind) {
    case TransformKind::kIdentity:
      if (source.kind == FieldKind::kUuid || IsNan(least) || IsNan(greatest)) return {};
      return {.lower = least, .upper = greatest};
    case TransformKind::kTruncate:
      return TruncatedRange(transform.argument, source, least, greatest);
    case TransformKind::kYear:
    case TransformKind::kMonth:
    case TransformKind::kDay:
    case TransformKind::kHour:
      return TimeRange(transform.kind, source, std::get<int64_t>(least),
                       std::get<int64_t>(greatest));
    default:
      return {};
  }
}

std::optional<Value> IdentityValue(const TableMetadata& table, const DataFile& file, int field_id) {
  const PartitionSpec* spec = SpecOf(table, file);
  for (size_t i = 0; spec != nullptr && i < spec->fields.size(); ++i) {
    const PartitionField& field = spec->fields[i];
    if (field.source_id == field_id && field.transform.kind == TransformKind::kIdentity) {
      return file.partition[i];
    }
  }
  return std::nullopt;
}

}  // namespace freshet::iceberg
