#include <algorithm>
#include <array>
#include <set>

#include "base/error.h"
#include "base/strings.h"
#include "table/client/checks.h"
#include "table/definition/declare.h"
#include "table/definition/properties.h"
#include "table/definition/revision.h"

namespace freshet::table {
namespace {

using iceberg::Field;
using iceberg::TableMetadata;

// Upkeep has to rewrite every column without loss.
void CheckStorable(const std::vector<Field>& fields) {
  using enum iceberg::FieldKind;
  std::set<std::string> names;
  for (const Field& field : fields) {
    CheckStorable(field.type.children);
    if (!iceberg::SqlType(field) || field.has_unreadable_default ||
        std::ranges::contains(std::array{kTimestampNs, kTimestampTzNs, kUnknown},
                              field.type.kind)) {
      Fail(ErrorKind::kInvalid, "The {} {} of '{}' is not supported in Freshet's own tables",
           field.has_unreadable_default ? "default for the type" : "type",
           iceberg::FieldTypeName(field.type), field.name);
    }
    if (!names.insert(ToLower(field.name)).second) {
      Fail(ErrorKind::kInvalid, "Two fields are named '{}', if case is ignored", field.name);
    }
  }
}

std::string FindNewlyRequired(const iceberg::Schema& old, const std::vector<Field>& fields) {
  for (const Field& field : fields) {
    const Field* was = old.FindField(field.id);
    if (field.required && (was ? !was->required : IsNull(field.initial_default))) return field.name;
    if (was == nullptr) continue;
    if (std::string name = FindNewlyRequired(old, field.type.children); !name.empty()) return name;
  }
  return "";
}

void CheckChange(const ColumnRules& column, const Field& field, const TableDefinition& definition) {
  if (field.name != column.field.name) RefuseIfInExpression("rename", column, definition);
  if (field.type == column.field.type) return;
  RefuseIfInExpression("change the type of", column, definition);
  if (column.type != iceberg::SqlType(column.field)) {
    Fail(ErrorKind::kInvalid,
         "The column '{}' is {}, which Iceberg lacks. Change its type with ALTER TABLE", field.name,
         TypeName(column.type));
  }
}

void FollowSchema(const iceberg::Schema& schema, Revision& revision) {
  TableDefinition& definition = revision.definition;
  CheckStorable(schema.fields);
  for (const ColumnRules& column : std::vector(definition.rules.columns)) {
    if (const Field* field = schema.FindField(column.field.id)) {
      CheckChange(column, *field, definition);
    } else {
      Revise(sql::DropColumn{column.field.name}, revision);
    }
  }
  if (definition.rules.IsKeyed() &&
      !std::ranges::is_permutation(schema.identifier_field_ids, definition.identifier)) {
    Fail(ErrorKind::kInvalid, "The identifier fields of a table with a key cannot change");
  }
  const auto is_new = [&](const Field& field) { return !revision.sources.contains(field.id); };
  revision.bars_staged_rows |=
      definition.rules.MergesAtCommit() && std::ranges::any_of(schema.fields, is_new);
}

void FollowProperties(const TableMetadata& base, const TableMetadata& next,
                      TableDefinition& definition) {
  for (const auto& [key, text] : base.properties) {
    if (next.properties.contains(key)) continue;
    if (key.starts_with(kOwnPropertyPrefix)) {
      Fail(ErrorKind::kInvalid, "The property '{}' is Freshet's own, and cannot be removed", key);
    }
    if (key == kCommentProperty) definition.comment.clear();
    definition.properties.erase(key);
  }
  definition.format_version = next.format_version;
  for (const auto& [key, text] : next.properties) {
    const auto old = base.properties.find(key);
    if (old != base.properties.end() && old->second == text) continue;
    if (key.starts_with("write.") && key.ends_with(".path")) {
      Fail(ErrorKind::kInvalid, "The property '{}' cannot be set: Freshet places a table's files",
           key);
    }
    SetClientProperty(key, text, definition);
  }
  if (definition.format_version != next.format_version) {
    Fail(ErrorKind::kInvalid, "The format version is no property, and changes only by an upgrade");
  }
}

// Stored files without field ids would show other values, with no snapshot to say so.
void CheckNameMapping(const TableMetadata& base, const TableMetadata& next) {
  auto now = iceberg::NameMapping(next).value_or({});
  for (const auto& [id, names] : iceberg::NameMapping(base).value_or({})) {
    if (next.CurrentSchema().FindField(id) == nullptr) continue;
    for (const std::string& name : names) {
      if (std::ranges::contains(now[id], name)) continue;
      Fail(ErrorKind::kInvalid, "The name mapping must keep the name '{}' of the field {}", name,
           id);
    }
  }
}

}  // namespace

Demands AdoptDefinition(const catalog::Table& base, TableMetadata& next) {
  const TableMetadata& old = *base.metadata;
  Revision revision(base);
  TableDefinition& definition = revision.definition;
  FollowSchema(next.CurrentSchema(), revision);
  const Partitioning& partitioning = definition.partitioning;
  if (next.specs.size() != old.specs.size() && !partitioning.is_of_spec &&
      partitioning.kind != Partitioning::Kind::kNone) {
    Fail(ErrorKind::kInvalid, "The table's PARTITION BY decides its partition spec");
  }
  FollowProperties(old, next, definition);
  CheckNameMapping(old, next);

  Demands demands{.required_field =
                      FindNewlyRequired(old.CurrentSchema(), next.CurrentSchema().fields)};
  demands.bars_staged_rows = revision.bars_staged_rows || !demands.required_field.empty();
  if (demands.bars_staged_rows) ++definition.rules.version;
  next.properties = StoredProperties(definition);
  // The rules go by field id, so they now describe the new columns too.
  catalog::Table revised = base;
  revised.metadata = {std::shared_ptr<void>(), &next};
  CheckDefinition(ReadDefinition(revised));
  return demands;
}

}  // namespace freshet::table
