#include "view/partitioning.h"

#include <algorithm>

#include "base/calendar.h"
#include "base/error.h"
#include "base/strings.h"
#include "iceberg/column_range.h"

namespace freshet::view {
namespace {

using iceberg::TransformKind;

const std::string* ColumnName(const sql::Expr& expr) {
  const auto* column = std::get_if<sql::ColumnRef>(&expr.node);
  return column ? &column->parts.back() : nullptr;
}

const std::string* Text(const sql::Expr& expr) {
  const auto* literal = std::get_if<sql::Literal>(&expr.node);
  return literal ? std::get_if<std::string>(&literal->value) : nullptr;
}

// One partition field of a view, with the column that it comes from.
class Dimension {
 public:
  Dimension(const iceberg::TableMetadata& view, size_t index)
      : transform_(view.DefaultSpec().fields[index].transform),
        column_(*view.FindField(view.DefaultSpec().fields[index].source_id)),
        type_(*iceberg::SqlType(column_)) {}

  // The partition that holds this value of the column.
  Value PartitionOf(const Value& value) const {
    return iceberg::Apply(transform_, column_.type, value);
  }

  // The column's least value in a partition.
  Value Start(const Value& partition) const {
    if (IsNull(partition) || transform_.kind == TransformKind::kIdentity) return partition;
    // Before 1970 the range is widened downwards, for old writers, so its upper end is used.
    const Value last = *iceberg::SourceRange(transform_, column_.type, partition, partition).upper;
    const int64_t micros = std::get<int64_t>(last) * (type_ == kDate ? kMicrosPerDay : 1);
    CivilDate date = ToCivil(FloorDivide(micros, kMicrosPerDay));
    if (transform_.kind == TransformKind::kHour)
      return std::get<int64_t>(partition) * kMicrosPerHour;
    if (transform_.kind == TransformKind::kYear) date.month = 1;
    if (transform_.kind != TransformKind::kDay) date.day = 1;
    return ToDays(date) * (type_ == kDate ? 1 : kMicrosPerDay);
  }

  std::string Name(const Value& partition) const {
    std::string name = FormatValue(Start(partition), type_);
    std::erase_if(name,
                  [&](char c) { return type_.IsTemporal() && (c == '-' || c == ':' || c == ' '); });
    if (IsNull(partition) || transform_.kind == TransformKind::kIdentity) return name;
    // Year, month, day and hour follow one another, each two digits longer.
    return name.substr(
        0, 4 + 2 * (static_cast<int>(transform_.kind) - static_cast<int>(TransformKind::kYear)));
  }

  Value Parse(const sql::PartitionValue& text) const {
    if (!text) return {};
    const std::optional<Value> value = ParseValue(*text, type_);
    if (!value) {
      Fail(ErrorKind::kInvalid, "'{}' is not a value of the partition column '{}', which is {}",
           *text, column_.name, TypeName(type_));
    }
    return *value;
  }

 private:
  iceberg::Transform transform_;
  iceberg::Field column_;
  Type type_;
};

// The date that str2date gives, in microseconds. REQUIRES: IsPlainDateFormat(format).
std::optional<int64_t> ReadDate(const Value& partition, std::string_view format) {
  if (IsNull(partition)) return std::nullopt;
  std::string_view text = std::get<std::string>(partition);
  CivilDate date{};
  for (size_t i = 0; i < format.size(); ++i) {
    if (format[i] != '%') {
      if (!text.starts_with(format[i])) return std::nullopt;
      text.remove_prefix(1);
      continue;
    }
    const char code = format[++i];
    const size_t digits =
        std::min({text.find_first_not_of("0123456789"), text.size(), code == 'Y' ? 4UZ : 2UZ});
    (code == 'Y'   ? date.year
     : code == 'm' ? date.month
                   : date.day) =
        static_cast<int>(ParseInteger(text.substr(0, digits)).value_or(-1));
    text.remove_prefix(digits);
  }
  return ParseDateTime(Format("{:04}-{}-{}", date.year, date.month, date.day));
}

bool IsPlainDateFormat(std::string_view format) {
  return std::ranges::count(format, '%') == 3 && format.contains("%Y") && format.contains("%m") &&
         format.contains("%d");
}

Value AsDateTime(const std::string& text) {
  const std::optional<int64_t> micros = ParseDateTime(text);
  if (!micros) Fail(ErrorKind::kInvalid, "The partition bound '{}' is not a date", text);
  return *micros;
}

// Whether a partition has this value in column `index`. Under str2date, so does its date.
PartitionFilter ChooseValue(const sql::PartitionValue& text, size_t index,
                            const std::vector<PartitionItem>& items,
                            const iceberg::TableMetadata& view) {
  const Dimension dimension(view, index);
  const Value value = dimension.PartitionOf(dimension.Parse(text));
  const std::string& format = items[index].date_format;
  const std::optional<int64_t> date = text && !format.empty() ? ParseDateTime(*text) : std::nullopt;
  return [=](const Row& partition) {
    return partition[index] == value || (date && ReadDate(partition[index], format) == date);
  };
}

PartitionFilter AllOf(std::vector<PartitionFilter> filters) {
  return [filters = std::move(filters)](const Row& partition) {
    return std::ranges::all_of(filters, [&](const auto& filter) { return filter(partition); });
  };
}

// Partitions that overlap [start, end) in their first column.
PartitionFilter ChooseRange(const sql::PartitionRange& range, const PartitionItem& item,
                            const Dimension& dimension) {
  const bool holds_dates = !item.date_format.empty();
  const Value start = holds_dates ? AsDateTime(range.start) : dimension.Parse(range.start);
  const Value end = holds_dates ? AsDateTime(range.end) : dimension.Parse(range.end);
  if (start >= end) {
    Fail(ErrorKind::kInvalid, "START ('{}') must be less than END ('{}')", range.start, range.end);
  }
  return [=](const Row& partition) {
    if (IsNull(partition[0])) return false;
    if (!holds_dates) {
      return partition[0] >= dimension.PartitionOf(start) && dimension.Start(partition[0]) < end;
    }
    const std::optional<int64_t> date = ReadDate(partition[0], item.date_format);
    return date && Value(*date) >= start && Value(*date) < end;
  };
}

PartitionFilter ChooseList(std::vector<std::vector<sql::PartitionValue>> rows,
                           const std::vector<PartitionItem>& items,
                           const iceberg::TableMetadata& view) {
  const size_t width = view.DefaultSpec().fields.size();
  // For several columns, ('a', 'b') can only mean one partition.
  if (rows.size() == width &&
      std::ranges::all_of(rows, [](const auto& row) { return row.size() == 1; })) {
    for (size_t i = 1; i < width; ++i) rows[0].push_back(rows[i][0]);
    rows.resize(1);
  }
  std::vector<PartitionFilter> chosen;
  for (const auto& row : rows) {
    if (row.size() != width) {
      Fail(ErrorKind::kInvalid,
           "The view has {} partition columns, but a partition was given {} values", width,
           row.size());
    }
    std::vector<PartitionFilter> values(width);
    for (size_t i = 0; i < width; ++i) values[i] = ChooseValue(row[i], i, items, view);
    chosen.push_back(AllOf(std::move(values)));
  }
  return [chosen = std::move(chosen)](const Row& partition) {
    return std::ranges::any_of(chosen, [&](const auto& filter) { return filter(partition); });
  };
}

// Columns that are not named may have any value.
PartitionFilter ChooseColumns(const sql::PartitionColumns& columns,
                              const std::vector<PartitionItem>& items,
                              const iceberg::TableMetadata& view) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const PartitionItem& item : items) names.push_back(ToLower(item.column));
  std::vector<PartitionFilter> wanted;
  for (size_t i = 0; i < columns.names.size(); ++i) {
    const size_t index = std::ranges::find(names, ToLower(columns.names[i])) - names.begin();
    if (index == names.size()) {
      Fail(ErrorKind::kInvalid, "'{}' is not a partition column of the view.{}", columns.names[i],
           DidYouMean(columns.names[i], names));
    }
    wanted.push_back(ChooseValue(columns.values[i], index, items, view));
  }
  return AllOf(std::move(wanted));
}

}  // namespace

PartitionItem ReadPartitionItem(const sql::PartitionItem& item) {
  if (const std::string* column = ColumnName(*item.expr)) return {item.text, *column};
  const auto* call = std::get_if<sql::Call>(&item.expr->node);
  if (call && call->args.size() == 2) {
    const sql::Expr &first = *call->args[0], &second = *call->args[1];
    if (call->name == "str2date" && ColumnName(first) && Text(second) &&
        IsPlainDateFormat(*Text(second))) {
      return {.text = item.text, .column = *ColumnName(first), .date_format = *Text(second)};
    }
    if (call->name == "date_trunc" && Text(first) && ColumnName(second)) {
      const std::string unit = ToLower(*Text(first));
      if (unit == "hour" || unit == "day" || unit == "month" || unit == "year") {
        return {item.text, *ColumnName(second), unit};
      }
    }
  }
  sql::FailAt(item.expr->location, ErrorKind::kUnsupported,
              "PARTITION BY {} is not supported. Partition by a column of the view, by str2date of "
              "one with a format of %Y, %m and %d, or by date_trunc of one to the hour, day, month "
              "or year.",
              item.text);
}

iceberg::PartitionSpec MakePartitionSpec(const std::vector<PartitionItem>& items,
                                         const iceberg::Schema& schema) {
  std::vector<std::string> names;
  names.reserve(schema.fields.size());
  for (const iceberg::Field& field : schema.fields) names.push_back(ToLower(field.name));
  iceberg::PartitionSpec spec;
  for (const PartitionItem& item : items) {
    const size_t index = std::ranges::find(names, ToLower(item.column)) - names.begin();
    if (index == names.size()) {
      Fail(ErrorKind::kInvalid, "The partition column '{}' is not a column of the view.{}",
           item.column, DidYouMean(item.column, names));
    }
    const iceberg::Field& field = schema.fields[index];
    const Type type = *iceberg::SqlType(field);
    const iceberg::Transform transform =
        iceberg::ParseTransform(item.unit.empty() ? "identity" : item.unit);
    if (type.IsFloating() || type.IsNested() || type == kVarbinary ||
        (!item.date_format.empty() && type != kVarchar) ||
        !iceberg::CanTransform(transform, field.type)) {
      Fail(ErrorKind::kInvalid, "Cannot partition by {}, because '{}' is {}", item.text, field.name,
           TypeName(type));
    }
    if (std::ranges::contains(spec.fields, field.id, &iceberg::PartitionField::source_id)) {
      Fail(ErrorKind::kInvalid, "PARTITION BY uses the column '{}' twice", field.name);
    }
    spec.Add(field, transform);
  }
  return spec;
}

std::string PartitionName(const iceberg::TableMetadata& view, const Row& partition) {
  std::vector<std::string> parts;
  parts.reserve(partition.size());
  for (const Value& value : partition) parts.push_back(Dimension(view, parts.size()).Name(value));
  return "p" + Join(parts, "_");
}

Row PartitionStart(const iceberg::TableMetadata& view, const Row& partition) {
  Row start(partition.size());
  for (size_t i = 0; i < start.size(); ++i) start[i] = Dimension(view, i).Start(partition[i]);
  return start;
}

PartitionFilter ReadPartitionChoice(const sql::PartitionChoice& choice,
                                    const std::vector<PartitionItem>& items,
                                    const iceberg::TableMetadata& view) {
  if (std::holds_alternative<std::monostate>(choice)) return [](const Row&) { return true; };
  if (items.empty()) {
    Fail(ErrorKind::kInvalid,
         "The view is not partitioned, so REFRESH cannot take a PARTITION clause");
  }
  if (const auto* range = std::get_if<sql::PartitionRange>(&choice)) {
    return ChooseRange(*range, items.front(), Dimension(view, 0));
  }
  if (const auto* list = std::get_if<sql::PartitionList>(&choice))
    return ChooseList(list->rows, items, view);
  return ChooseColumns(std::get<sql::PartitionColumns>(choice), items, view);
}

}  // namespace freshet::view
