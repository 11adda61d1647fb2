#include "table/definition/revision.h"

#include <algorithm>

#include "base/strings.h"
#include "plan/coercion.h"
#include "table/definition/columns.h"
#include "table/write/expressions.h"

namespace freshet::table {
namespace {

using Columns = std::vector<ColumnRules>;

Columns::iterator Find(const std::string& name, TableDefinition& table) {
  Columns& columns = table.rules.columns;
  return columns.begin() + (&FindColumn(table.rules, name) - columns.data());
}

Columns::iterator PlaceOf(const sql::ColumnPosition& position, TableDefinition& table) {
  if (position.first) return table.rules.columns.begin();
  return position.after.empty() ? table.rules.columns.end() : Find(position.after, table) + 1;
}

[[noreturn]] void Refuse(const char* action, const ColumnRules& column, const std::string& cause) {
  Fail(ErrorKind::kInvalid, "Cannot {} the column '{}': {}", action, column.field.name, cause);
}

// Takes the column's field out of the table, with another in its place if that is not 0.
void ReplaceField(const char* action, const ColumnRules& column, int successor,
                  Revision& revision) {
  TableDefinition& table = revision.definition;
  const int id = column.field.id;
  const auto is_in = [&](const iceberg::PartitionSpec& spec) {
    return std::ranges::contains(spec.fields, id, &iceberg::PartitionField::source_id);
  };
  if (table.partitioning.Reads(id) || std::ranges::any_of(revision.base.specs, is_in)) {
    Refuse(action, column, "the table's files are or were partitioned by it");
  }
  if (table.rules.IsKeyed() && std::ranges::contains(table.rules.key, id)) {
    Refuse(action, column, Format("it is in the {} KEY", KeyModelName(table.rules.model)));
  }
  const auto replace_in = [&](std::vector<int>& ids) {
    std::ranges::replace(ids, id, successor);
    std::erase(ids, 0);
  };
  Hints& hints = table.hints;
  replace_in(table.rules.key);
  replace_in(hints.hash_fields);
  for (Index& index : hints.indexes) replace_in(index.fields);
  std::erase_if(hints.indexes, [](const Index& index) { return index.fields.empty(); });
  for (SortField& item : hints.order) item.field = item.field == id ? successor : item.field;
  std::erase_if(hints.order, [](const SortField& item) { return item.field == 0; });
}

// The same fields with the type `to`, if their files can be read as that with the same values.
std::optional<iceberg::FieldType> Promoted(iceberg::FieldType stored, Type from, Type to) {
  if (from == to) return stored;
  if (!from.IsNested() || from.kind != to.kind) {
    const bool keeps_values = from.IsNumeric() && to.IsNumeric() && plan::IsWidening(from, to);
    const iceberg::FieldType wider = iceberg::StoredType(to);
    return keeps_values && iceberg::CanPromote(stored, wider) ? std::optional(wider) : std::nullopt;
  }
  if (!std::ranges::equal(from.Members(), to.Members(), {}, &Member::name, &Member::name) ||
      (from.kind == TypeKind::kMap && from.Members()[0] != to.Members()[0])) {
    return std::nullopt;
  }
  for (size_t i = 0; i < stored.children.size(); ++i) {
    iceberg::FieldType& member = stored.children[i].type;
    const auto promoted = Promoted(member, from.Members()[i].type, to.Members()[i].type);
    if (!promoted) return std::nullopt;
    member = *promoted;
  }
  return stored;
}

// A cast matches the members of structs by position, which would move values to other names.
bool MovesMembers(Type from, Type to) {
  const auto &old_members = from.Members(), &new_members = to.Members();
  for (size_t i = 0; i < std::min(old_members.size(), new_members.size()); ++i) {
    const auto same = std::ranges::find(new_members, old_members[i].name, &Member::name);
    if ((same != new_members.end() && &*same != &new_members[i]) ||
        MovesMembers(old_members[i].type, new_members[i].type)) {
      return true;
    }
  }
  return false;
}

void RewriteRows(const std::string& what, Revision& revision) {
  if (!revision.definition.is_native) FailNotNative(what + ", which rewrites the table's rows,");
  revision.rewrites_rows = revision.bars_staged_rows = true;
}

// A type that Iceberg cannot promote needs a field of its own.
void ChangeType(const ColumnRules& old, ColumnRules& column, Revision& revision) {
  constexpr const char* kAction = "change the type of";
  RefuseIfInExpression(kAction, old, revision.definition);
  if (const auto promoted = Promoted(old.field.type, old.type, column.type)) {
    column.field.type = *promoted;
    return;
  }
  if (!plan::CanCast(old.type, column.type) || MovesMembers(old.type, column.type)) {
    Refuse(kAction, old,
           Format("{} does not convert to {}", TypeName(old.type), TypeName(column.type)));
  }
  RewriteRows(Format("Changing '{}' from {} to {}", old.field.name, TypeName(old.type),
                     TypeName(column.type)),
              revision);
  column.field.type = iceberg::StoredType(column.type);
  NumberColumn(column, revision.definition);
  ReplaceField(kAction, old, column.field.id, revision);
  if (revision.sources.contains(old.field.id)) {
    revision.sources[column.field.id] = revision.sources.at(old.field.id);
  }
}

// What the clause does not mention stays as it is.
ColumnRules Modified(ColumnRules column, const sql::ColumnDefinition& declared, bool is_native) {
  const ColumnRules given = DeclareColumn(declared, is_native);
  if (given.auto_increment && !column.auto_increment) {
    Refuse("modify", column, "AUTO_INCREMENT can be given only to a new table");
  }
  if (!given.generated.empty() && column.generated.empty()) {
    Refuse("modify", column, "a column with stored values cannot become a generated one");
  }
  if (!given.default_value.empty() && (column.auto_increment || !column.generated.empty())) {
    Refuse("modify", column, "a generated or AUTO_INCREMENT column cannot have a DEFAULT");
  }
  if (given.aggregation != Aggregation::kNone && given.aggregation != column.aggregation) {
    Refuse("modify", column, "its aggregation cannot change");
  }
  column.type = given.type;
  column.max_bytes = given.max_bytes;
  column.is_char = given.is_char;
  if (declared.nullable) column.field.required = given.field.required;
  if (declared.comment) column.field.doc = given.field.doc;
  if (declared.default_value.expr) column.default_value = given.default_value;
  if (declared.generated.expr) column.generated = given.generated;
  return column;
}

}  // namespace

// Expressions are kept as they were written, and rows were stored by what they gave.
void RefuseIfInExpression(const char* action, const ColumnRules& column,
                          const TableDefinition& table) {
  for (const ColumnRules& other : table.rules.columns) {
    if (!std::ranges::contains(SourcesOf(other, table.rules), column.field.id)) continue;
    Refuse(action, column, Format("the column '{}' is generated from it", other.field.name));
  }
  for (const PartitionExpr& term : table.partitioning.terms) {
    if (term.kind == PartitionExpr::Kind::kExpression &&
        std::ranges::contains(term.fields, column.field.id)) {
      Refuse(action, column, Format("the table is partitioned by {}", term.text));
    }
  }
}

Revision::Revision(const catalog::Table& table)
    : base(*table.metadata), definition(ReadDefinition(table)) {
  for (const iceberg::Field& field : base.CurrentSchema().fields) sources[field.id] = field.id;
}

void Revise(const sql::AddColumn& clause, Revision& revision) {
  TableDefinition& table = revision.definition;
  ColumnRules column = DeclareColumn(clause.column, table.is_native);
  if (column.auto_increment) {
    Refuse("add", column, "AUTO_INCREMENT can be given only to a new table");
  }
  NumberColumn(column, table);
  const bool is_key = clause.column.is_key || (table.rules.model == KeyModel::kAggregate &&
                                               column.aggregation == Aggregation::kNone);
  if (is_key && table.rules.model == KeyModel::kPrimary) {
    Refuse("add", column, "a PRIMARY KEY cannot change");
  }
  if (is_key) table.rules.key.push_back(column.field.id);
  if (column.field.required || !column.default_value.empty() || !column.generated.empty() ||
      (is_key && table.rules.IsKeyed())) {
    RewriteRows(Format("Adding '{}' as NOT NULL", column.field.name), revision);
  }
  // A staged partial update does not know that it should keep the new column.
  if (table.rules.MergesAtCommit()) revision.bars_staged_rows = true;
  revision.new_defaults.push_back(column.field.id);
  table.rules.columns.insert(PlaceOf(clause.position, table), std::move(column));
  CheckColumnNames(table);
}

void Revise(const sql::DropColumn& clause, Revision& revision) {
  TableDefinition& table = revision.definition;
  const auto column = Find(clause.name, table);
  RefuseIfInExpression("drop", *column, table);
  ReplaceField("drop", *column, 0, revision);
  if (table.rules.MergesAtCommit()) revision.bars_staged_rows = true;
  table.rules.columns.erase(column);
}

void Revise(const sql::ModifyColumn& clause, Revision& revision) {
  TableDefinition& table = revision.definition;
  auto place = Find(clause.column.name, table);
  const ColumnRules old = *place;
  if (clause.column.is_key && !std::ranges::contains(table.rules.key, old.field.id)) {
    Refuse("modify", old, "a column cannot move into the key");
  }
  ColumnRules column = Modified(old, clause.column, table.is_native);
  if (column.type != old.type) ChangeType(old, column, revision);
  const bool is_shorter =
      column.max_bytes > 0 && (old.max_bytes == 0 || column.max_bytes < old.max_bytes);
  if (is_shorter || (column.field.required && !old.field.required) ||
      column.generated != old.generated) {
    RewriteRows(Format("Making '{}' NOT NULL", column.field.name), revision);
  }
  revision.new_defaults.push_back(column.field.id);

  const sql::ColumnPosition& position = clause.position;
  place = table.rules.columns.erase(place);
  if (position.first || !position.after.empty()) place = PlaceOf(position, table);
  table.rules.columns.insert(place, std::move(column));
}

void Revise(const sql::CommentOnColumn& clause, Revision& revision) {
  Find(clause.name, revision.definition)->field.doc = clause.comment;
}

void Revise(const sql::RenameColumn& clause, Revision& revision) {
  const auto column = Find(clause.name, revision.definition);
  RefuseIfInExpression("rename", *column, revision.definition);
  column->field.name = clause.new_name;
  CheckColumnNames(revision.definition);
}

}  // namespace freshet::table
