#include "table/definition/show_create.h"

#include "base/strings.h"
#include "sql/quote.h"
#include "table/definition/columns.h"
#include "table/definition/layout.h"
#include "table/definition/named_partitions.h"
#include "table/definition/properties.h"

namespace freshet::table {
namespace {

using sql::QuoteName;
using sql::QuoteString;

std::string TypeText(Type type) {
  if (type == kVarchar) return "string";  // A bare VARCHAR holds one byte.
  if (!type.IsNested()) return ToLower(TypeName(type));
  const bool is_struct = type.kind == TypeKind::kStruct;
  return Format("{}<{}>",
                is_struct                     ? "struct"
                : type.kind == TypeKind::kMap ? "map"
                                              : "array",
                Join(type.Members(), is_struct ? ", " : ",", [&](const Member& member) {
                  return (is_struct ? QuoteName(member.name) + " " : "") + TypeText(member.type);
                }));
}

std::string Optional(std::string_view lead, const std::string& text) {
  return text.empty() ? "" : Format("{}{}", lead, text);
}

std::string CommentText(const char* lead, const std::string& comment) {
  return comment.empty() ? "" : Format("{}COMMENT {}", lead, QuoteString(comment));
}

std::string ColumnText(const ColumnRules& column) {
  const bool is_plain = column.max_bytes == 0 && column.type != kNullType;
  return Format("  {} {}{} {}{}{}{}{}", QuoteName(column.field.name),
                is_plain ? TypeText(column.type) : ColumnTypeName(column),
                Optional(" ", AggregationName(column.aggregation)),
                column.field.required ? "NOT NULL" : "NULL",
                column.auto_increment ? " AUTO_INCREMENT" : "",
                Optional(" DEFAULT ", column.default_value), Optional(" AS ", column.generated),
                CommentText(" ", column.field.doc));
}

template <typename Properties>
std::string PropertiesText(const Properties& properties, const char* separator) {
  return Join(properties, separator, [](const auto& property) {
    return Format("{} = {}", QuoteString(property.first), QuoteString(property.second));
  });
}

std::string Names(const std::vector<int>& fields, const TableDefinition& table) {
  return Join(fields, ", ", [&](int id) { return QuoteName(table.Column(id).field.name); });
}

std::string IndexText(const Index& index, const TableDefinition& table) {
  return Format(
      "  INDEX {} ({}){}{}{}", QuoteName(index.name), Names(index.fields, table),
      Optional(" USING ", index.kind),
      index.properties.empty() ? "" : Format(" ({})", PropertiesText(index.properties, ", ")),
      CommentText(" ", index.comment));
}

std::string PartitionText(const TableDefinition& table) {
  const Partitioning& partitioning = table.partitioning;
  if (partitioning.kind == Partitioning::Kind::kNone) return "";
  if (!table.is_native || partitioning.is_of_spec) {
    const iceberg::Schema schema = table.Schema();
    return "\nPARTITION BY " + Join(table.spec.fields, ", ", [&](const auto& field) {
             return TransformText(field, schema);
           });
  }
  const std::string terms =
      Join(partitioning.terms, ", ", [&](const auto& term) { return partitioning.TermText(term); });
  if (!partitioning.IsManual()) {
    const bool is_one_call = partitioning.terms.size() == 1 && !partitioning.terms[0].unit.empty();
    return is_one_call ? "\nPARTITION BY " + terms : Format("\nPARTITION BY ({})", terms);
  }
  return Format("\nPARTITION BY {}({}) ({}\n)",
                partitioning.kind == Partitioning::Kind::kRange ? "RANGE" : "LIST", terms,
                Join(partitioning.named, ",", [&](const NamedPartition& partition) {
                  return Format("\n  PARTITION {} {}", QuoteName(partition.name),
                                ValuesText(partition, partitioning));
                }));
}

std::string HintsText(const TableDefinition& table) {
  const Hints& hints = table.hints;
  std::string text;
  if (hints.is_distributed) {
    text = "\nDISTRIBUTED BY ";
    text +=
        hints.hash_fields.empty() ? "RANDOM" : Format("HASH({})", Names(hints.hash_fields, table));
    if (hints.buckets > 0) text += Format(" BUCKETS {}", hints.buckets);
  }
  if (hints.order.empty()) return text;
  return text + Format("\nORDER BY ({})", Join(hints.order, ", ", [&](const SortField& item) {
                         const char* nulls = item.nulls_first ? " NULLS FIRST" : " NULLS LAST";
                         return Format("{}{}{}", Names({item.field}, table),
                                       item.descending ? " DESC" : "",
                                       item.nulls_first == item.descending ? nulls : "");
                       }));
}

}  // namespace

std::string ShowCreate(const std::string& name, const TableDefinition& definition) {
  const Rules& rules = definition.rules;
  std::string text =
      Format("CREATE TABLE {} (\n{}", QuoteName(name), Join(rules.columns, ",\n", ColumnText));
  for (const Index& index : definition.hints.indexes) text += ",\n" + IndexText(index, definition);
  text += definition.is_native ? "\n) ENGINE=OLAP" : "\n)";
  if (!rules.key.empty()) {
    text += Format("\n{} KEY({})", KeyModelName(rules.model), Names(rules.key, definition));
  }
  text += CommentText("\n", definition.comment) + PartitionText(definition) + HintsText(definition);
  return Format("{}\nPROPERTIES (\n{}\n);", text,
                PropertiesText(ShownProperties(definition), ",\n"));
}

}  // namespace freshet::table
