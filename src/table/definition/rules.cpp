#include "table/definition/rules.h"

#include <algorithm>

#include "scan/declared_types.h"
#include "table/definition/stored.h"

namespace freshet::table {

NLOHMANN_JSON_SERIALIZE_ENUM(KeyModel, {{KeyModel::kDuplicate, "duplicate"},
                                        {KeyModel::kPrimary, "primary"},
                                        {KeyModel::kUnique, "unique"},
                                        {KeyModel::kAggregate, "aggregate"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Aggregation, {{Aggregation::kNone, "none"},
                                           {Aggregation::kSum, "sum"},
                                           {Aggregation::kMin, "min"},
                                           {Aggregation::kMax, "max"},
                                           {Aggregation::kReplace, "replace"},
                                           {Aggregation::kReplaceIfNotNull, "replace-if-not-null"},
                                           {Aggregation::kBitmapUnion, "bitmap-union"},
                                           {Aggregation::kHllUnion, "hll-union"},
                                           {Aggregation::kPercentileUnion, "percentile-union"}})

namespace {

using nlohmann::json;

void ReadColumn(const json& stored, ColumnRules& column) {
  column.max_bytes = stored.value("max-bytes", int64_t{0});
  column.aggregation = stored.value("aggregation", Aggregation::kNone);
  column.default_value = stored.value("default", "");
  column.generated = stored.value("generated", "");
  column.auto_increment = stored.value("auto-increment", false);
  column.is_char = stored.value("char", false);
}

// Null for a column without rules, which most are.
json StoredColumn(const ColumnRules& column) {
  json stored;
  if (column.max_bytes > 0) stored["max-bytes"] = column.max_bytes;
  if (column.aggregation != Aggregation::kNone) stored["aggregation"] = column.aggregation;
  if (!column.default_value.empty()) stored["default"] = column.default_value;
  if (!column.generated.empty()) stored["generated"] = column.generated;
  if (column.auto_increment) stored["auto-increment"] = true;
  if (column.is_char) stored["char"] = true;
  return stored;
}

}  // namespace

const ColumnRules* Rules::AutoIncrement() const {
  const auto found = std::ranges::find(columns, true, &ColumnRules::auto_increment);
  return found == columns.end() ? nullptr : &*found;
}

Rules ReadRules(const iceberg::TableMetadata& table) {
  Rules rules;
  const scan::DeclaredTypes declared(table.properties);
  for (const iceberg::Field& field : table.CurrentSchema().fields) {
    rules.columns.push_back({field, declared.Of(field).value_or(kNullType)});
  }
  ReadStored(table, kRulesProperty, [&](const json& stored) {
    stored.at("model").get_to(rules.model);
    stored.at("key").get_to(rules.key);
    stored.at("version").get_to(rules.version);
    const json& columns = stored.at("columns");
    for (ColumnRules& column : rules.columns) {
      const auto found = columns.find(std::to_string(column.field.id));
      if (found != columns.end()) ReadColumn(*found, column);
    }
  });
  return rules;
}

void WriteRules(const Rules& rules, iceberg::Properties& properties) {
  scan::DeclaredTypes declared;
  json columns = json::object();
  for (const ColumnRules& column : rules.columns) {
    declared.Add(column.field, column.type);
    json stored = StoredColumn(column);
    if (!stored.is_null()) columns[std::to_string(column.field.id)] = std::move(stored);
  }
  declared.Write(properties);
  properties[kRulesProperty] = StoredText({{"model", rules.model},
                                           {"key", rules.key},
                                           {"version", rules.version},
                                           {"columns", columns}});
}

}  // namespace freshet::table
