#include "view/partitioning.h"

#include <algorithm>
#include <set>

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

Value AsDateTime(const std::string& text) {
  const std::optional<int64_t> micros = ParseDateTime(text);
  if (!micros) Fail(ErrorKind::kInvalid, "Cannot compare the partition value '{}' as a date", text);
  return *micros;
}

// Partitions that overlap [start, end) in their first column.
PartitionFilter ChooseRange(const sql::PartitionRange& range, const PartitionItem& item,
                            const Dimension& dimension) {
  const Value start = item.holds_dates ? AsDateTime(range.start) : dimension.Parse(range.start);
  const Value end = item.holds_dates ? AsDateTime(range.end) : dimension.Parse(range.end);
  if (start >= end) {
    Fail(ErrorKind::kInvalid, "START ('{}') must be less than END ('{}')", range.start, range.end);
  }
  return [=](const Row& partition) {
    if (IsNull(partition[0])) return false;
    if (!item.holds_dates) {
      return partition[0] >= dimension.PartitionOf(start) && dimension.Start(partition[0]) < end;
    }
    const Value date = AsDateTime(std::get<std::string>(partition[0]));
    return date >= start && date < end;
  };
}

PartitionFilter ChooseList(std::vector<std::vector<sql::PartitionValue>> rows,
                           const iceberg::TableMetadata& view) {
  const size_t width = view.DefaultSpec().fields.size();
  // For several columns, ('a', 'b') can only mean one partition.
  if (rows.size() == width &&
      std::ranges::all_of(rows, [](const auto& row) { return row.size() == 1; })) {
    for (size_t i = 1; i < width; ++i) rows[0].push_back(rows[i][0]);
    rows.resize(1);
  }
  std::set<Row> chosen;
  for (const auto& row : rows) {
    if (row.size() != width) {
      Fail(ErrorKind::kInvalid,
           "The view has {} partition columns, but a partition was given {} values", width,
           row.size());
    }
    Row partition;
    for (size_t i = 0; i < width; ++i) {
      const Dimension dimension(view, i);
      partition.push_back(dimension.PartitionOf(dimension.Parse(row[i])));
    }
    chosen.insert(std::move(partition));
  }
  return [chosen = std::move(chosen)](const Row& partition) { return chosen.contains(partition); };
}

// Columns that are not named may have any value.
PartitionFilter ChooseColumns(const sql::PartitionColumns& columns,
                              const std::vector<PartitionItem>& items,
                              const iceberg::TableMetadata& view) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const PartitionItem& item : items) names.push_back(ToLower(item.column));
  std::vector<std::pair<size_t, Value>> wanted;
  for (size_t i = 0; i < columns.names.size(); ++i) {
    const size_t index = std::ranges::find(names, ToLower(columns.names[i])) - names.begin();
    if (index == names.size()) {
      Fail(ErrorKind::kInvalid, "'{}' is not a partition column of the view.{}", columns.names[i],
           DidYouMean(columns.names[i], names));
    }
    const Dimension dimension(view, index);
    wanted.emplace_back(index, dimension.PartitionOf(dimension.Parse(columns.values[i])));
  }
  return [wanted = std::move(wanted)](const Row& partition) {
    return std::ranges::all_of(wanted,
                               [&](const auto& w) { return partition[w.first] == w.second; });
  };
}

}  // namespace

PartitionItem ReadPartitionItem(const sql::PartitionItem& item) {
  if (const std::string* column = ColumnName(*item.expr)) return {item.text, *column};
  const auto* call = std::get_if<sql::Call>(&item.expr->node);
  if (call && call->args.size() == 2) {
    const sql::Expr &first = *call->args[0], &second = *call->args[1];
    if (call->name == "str2date" && ColumnName(first) && Text(second)) {
      return {.text = item.text, .column = *ColumnName(first), .holds_dates = true};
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
              "one, or by date_trunc of one to the hour, day, month or year.",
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
    if (type.IsFloating() || type == kVarbinary || (item.holds_dates && type != kVarchar) ||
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
    return ChooseList(list->rows, view);
  return ChooseColumns(std::get<sql::PartitionColumns>(choice), items, view);
}

}  // namespace freshet::view
