#include "catalog/metastore/description.h"

#include <algorithm>

#include "base/format.h"
#include "base/strings.h"

namespace freshet::catalog::metastore {
namespace {

constexpr const char* kTableType = "table_type";

std::string HiveType(const iceberg::FieldType& type) {
  using enum iceberg::FieldKind;
  const auto child = [&](size_t index) { return HiveType(type.children.at(index).type); };
  const auto member = [](const iceberg::Field& field) {
    return Format("{}:{}", field.name, HiveType(field.type));
  };
  switch (type.kind) {
    case kBoolean:
    case kInt:
    case kFloat:
    case kDouble:
    case kDate:
      return iceberg::FieldTypeName(type);
    case kLong:
      return "bigint";
    case kDecimal:
      return Format("decimal({},{})", type.precision, type.scale);
    case kTimestamp:
    case kTimestampTz:
    case kTimestampNs:
    case kTimestampTzNs:
      return "timestamp";
    case kFixed:
    case kBinary:
    case kOpaque:
      return "binary";
    case kStruct:
      return Format("struct<{}>", Join(type.children, ",", member));
    case kList:
      return Format("array<{}>", child(0));
    case kMap:
      return Format("map<{},{}>", child(0), child(1));
    default:
      return "string";
  }
}

bool FitsAsComment(const std::string& text) {
  constexpr size_t kLongestComment = 255;
  return text.size() <= kLongestComment &&
         std::ranges::none_of(text, [](unsigned char c) { return c < ' '; });
}

}  // namespace

bool IsIcebergTable(const Parameters& parameters) {
  const auto type = parameters.find(kTableType);
  return type != parameters.end() && EqualsIgnoreCase(type->second, "ICEBERG");
}

std::string PointerOf(const Parameters& parameters) {
  const auto pointer = parameters.find(kMetadataLocation);
  return IsIcebergTable(parameters) && pointer != parameters.end() ? pointer->second : "";
}

void PointAt(const iceberg::TableMetadata& table, Parameters& parameters) {
  if (std::string earlier = PointerOf(parameters); !earlier.empty()) {
    parameters["previous_metadata_location"] = std::move(earlier);
  }
  parameters[kTableType] = "ICEBERG";
  parameters[kMetadataLocation] = table.file_location;

  for (const char* copy : {"current-schema", "current-snapshot-id", "current-snapshot-summary",
                           "current-snapshot-timestamp-ms", "default-partition-spec",
                           "default-sort-order", "snapshot-count"}) {
    parameters.erase(copy);
  }
  const iceberg::Snapshot* snapshot = table.CurrentSnapshot();
  for (const auto& [statistic, counter] : {std::pair{"numFiles", "total-data-files"},
                                           {"numRows", "total-records"},
                                           {"totalSize", "total-files-size"}}) {
    const std::optional<int64_t> count = snapshot ? snapshot->Counter(counter) : std::nullopt;
    parameters.erase(statistic);
    if (count) parameters[statistic] = std::to_string(*count);
  }
}

std::vector<Column> ColumnsOf(const iceberg::TableMetadata& table) {
  std::vector<Column> columns;
  for (const iceberg::Field& field : table.CurrentSchema().fields) {
    columns.push_back({field.id, !field.required, field.name, HiveType(field.type),
                       FitsAsComment(field.doc) ? field.doc : ""});
  }
  return columns;
}

}  // namespace freshet::catalog::metastore
