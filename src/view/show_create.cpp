#include "view/show_create.h"

#include <algorithm>

#include "base/format.h"
#include "base/strings.h"
#include "sql/quote.h"
#include "sql/secrets.h"
#include "view/properties.h"

namespace freshet::view {
namespace {

// With what would otherwise depend on the defaults of the connection that it is pasted into.
Properties ShownProperties(const Definition& definition) {
  Properties shown = definition.properties;
  const auto fill_in = [&](const char* key, const std::string& value) {
    if (!std::ranges::contains(shown, key, &Properties::value_type::first))
      shown.emplace_back(key, value);
  };
  fill_in("refresh_mode", RefreshModeName(Options().mode));
  if (definition.time_zone != Settings().time_zone())
    fill_in("session.time_zone", definition.time_zone);
  return shown;
}

}  // namespace

std::string CommentClause(const std::string& comment, const char* lead) {
  return comment.empty() ? "" : Format("{}COMMENT {}", lead, sql::QuoteString(comment));
}

std::string DescribeTrigger(const Definition& definition) {
  if (!definition.schedule) return definition.follows_commits ? "ASYNC" : "MANUAL";
  const RefreshSchedule& schedule = *definition.schedule;
  return Format("ASYNC {}EVERY(INTERVAL {} {})",
                schedule.start ? Format("START({}) ", sql::QuoteString(*schedule.start)) : "",
                schedule.count, schedule.unit);
}

std::string ShowCreate(const View& view, const iceberg::Schema& schema) {
  const Definition& definition = view.definition;
  std::string text = Format("CREATE MATERIALIZED VIEW {} ({})", sql::QuoteName(view.name),
                            Join(schema.fields, ", ", [](const iceberg::Field& field) {
                              return sql::QuoteName(field.name) + CommentClause(field.doc, " ");
                            }));
  text += CommentClause(definition.comment, "\n");
  if (!definition.partition_by.empty()) {
    text += Format("\nPARTITION BY ({})",
                   Join(definition.partition_by, ", ", [](const auto& item) { return item.text; }));
  }
  if (!definition.physical_clauses.empty()) text += "\n" + definition.physical_clauses;
  text +=
      Format("\nREFRESH {}{}", definition.deferred ? "DEFERRED " : "", DescribeTrigger(definition));
  text +=
      Format("\nPROPERTIES (\n{}\n)", Join(ShownProperties(definition), ",\n", [](const auto& p) {
               return Format("{} = {}", sql::QuoteString(p.first), sql::QuoteString(p.second));
             }));
  return Format("{}\nAS {};", text, sql::WithoutSecrets(definition.query));
}

}  // namespace freshet::view
