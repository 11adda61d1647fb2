#include <algorithm>

#include "sql/parser.h"
#include "table/definition/layout.h"
#include "table/definition/partitioning.h"
#include "table/definition/stored.h"
#include "table/write/expressions.h"

namespace freshet::table {

NLOHMANN_JSON_SERIALIZE_ENUM(Partitioning::Kind, {{Partitioning::Kind::kAutomatic, "automatic"},
                                                  {Partitioning::Kind::kRange, "range"},
                                                  {Partitioning::Kind::kList, "list"}})
NLOHMANN_JSON_SERIALIZE_ENUM(PartitionExpr::Kind, {{PartitionExpr::Kind::kColumn, "column"},
                                                   {PartitionExpr::Kind::kTruncated, "date_trunc"},
                                                   {PartitionExpr::Kind::kSliced, "time_slice"},
                                                   {PartitionExpr::Kind::kExpression, "other"}})

namespace {

using nlohmann::json;
using Terms = std::vector<PartitionExpr>;

constexpr const char* kProperty = "freshet.partitioning";

// Values are kept as text, which stays right when a column is widened.
json StoredRow(const Row& row, const Terms& terms) {
  json stored = json::array();
  for (size_t i = 0; i < row.size(); ++i) {
    stored.push_back(IsNull(row[i]) ? json() : json(FormatValue(row[i], terms[i].type)));
  }
  return stored;
}

Row ReadRow(const json& stored, const Terms& terms) {
  Row row;
  for (const json& text : stored) {
    const std::optional<Value> value =
        text.is_null() ? Value() : ParseValue(text.get<std::string>(), terms.at(row.size()).type);
    if (!value) Fail(ErrorKind::kCorrupt, "The property {} holds {}", kProperty, text.dump());
    row.push_back(*value);
  }
  return row;
}

json StoredPartition(const NamedPartition& partition, const Terms& terms) {
  json stored = {{"name", partition.name}};
  for (const Row& row : partition.values) stored["values"].push_back(StoredRow(row, terms));
  if (partition.values.empty()) {
    stored["low"] = StoredRow(partition.low, terms);
    stored["high"] = StoredRow(partition.high, terms);
  }
  return stored;
}

NamedPartition ReadPartition(const json& stored, const Terms& terms) {
  NamedPartition partition{stored.at("name"), ReadRow(stored.value("low", json::array()), terms),
                           ReadRow(stored.value("high", json::array()), terms)};
  for (const json& row : stored.value("values", json::array())) {
    partition.values.push_back(ReadRow(row, terms));
  }
  return partition;
}

Type TermType(const PartitionExpr& term, const Rules& rules) {
  if (term.kind == PartitionExpr::Kind::kSliced) return kDateTime;
  if (term.kind == PartitionExpr::Kind::kExpression) {
    return BindOverTable(*sql::ParseExpression(term.text), rules).expr->type;
  }
  for (const ColumnRules& column : rules.columns) {
    if (column.field.id == term.fields.at(0)) return column.type;
  }
  Fail(ErrorKind::kCorrupt, "The property {} names a column that the table lacks", kProperty);
}

}  // namespace

Partitioning ReadPartitioning(const iceberg::TableMetadata& table) {
  Partitioning partitioning{.fields = table.CurrentSchema().fields};
  if (!table.properties.contains(kProperty)) {
    partitioning.terms = TermsOf(table.DefaultSpec(), table.CurrentSchema());
    partitioning.is_of_spec = !partitioning.terms.empty();
    if (partitioning.is_of_spec) partitioning.kind = Partitioning::Kind::kAutomatic;
  }
  ReadStored(table, kProperty, [&](const json& stored) {
    const Rules rules = ReadRules(table);
    stored.at("kind").get_to(partitioning.kind);
    for (const json& item : stored.at("terms")) {
      PartitionExpr term{.kind = item.at("kind"),
                         .fields = item.at("fields").get<std::vector<int>>(),
                         .unit = item.at("unit"),
                         .count = item.at("count"),
                         .text = item.at("text")};
      term.type = TermType(term, rules);
      partitioning.terms.push_back(std::move(term));
    }
    for (const json& item : stored.at("named")) {
      partitioning.named.push_back(ReadPartition(item, partitioning.terms));
    }
    partitioning.key_is_tuple =
        !partitioning.IsManual() && std::ranges::all_of(partitioning.terms, HasExactTransform);
  });
  return partitioning;
}

void WritePartitioning(const Partitioning& partitioning, iceberg::Properties& properties) {
  properties.erase(kProperty);
  if (partitioning.kind == Partitioning::Kind::kNone || partitioning.is_of_spec) return;
  json terms = json::array(), named = json::array();
  for (const PartitionExpr& term : partitioning.terms) {
    terms.push_back({{"kind", term.kind},
                     {"fields", term.fields},
                     {"unit", term.unit},
                     {"count", term.count},
                     {"text", term.text}});
  }
  for (const NamedPartition& partition : partitioning.named) {
    named.push_back(StoredPartition(partition, partitioning.terms));
  }
  properties[kProperty] =
      StoredText({{"kind", partitioning.kind}, {"terms", terms}, {"named", named}});
}

}  // namespace freshet::table
