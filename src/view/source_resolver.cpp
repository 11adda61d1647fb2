#include "view/source_resolver.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/strings.h"
#include "catalog/name_case.h"
#include "view/logical_view.h"
#include "view/meaning.h"

namespace freshet::view {
namespace {

using SourcePtr = std::shared_ptr<const scan::IcebergSource>;

// Gives struct members the names that the query knows, unless two would then be called alike.
void RestoreMembers(iceberg::FieldType& type, const std::map<int, std::string>& names) {
  std::vector<iceberg::Field> members = type.children;
  std::set<std::string> taken;
  for (iceberg::Field& member : members) {
    if (names.contains(member.id)) member.name = names.at(member.id);
    taken.insert(ToLower(member.name));
  }
  if (taken.size() == members.size()) type.children = std::move(members);
  for (iceberg::Field& member : type.children) RestoreMembers(member.type, names);
}

void ListMembers(const iceberg::FieldType& type, std::map<int, std::string>& names) {
  for (const iceberg::Field& member : type.children) {
    if (type.kind == iceberg::FieldKind::kStruct) names[member.id] = member.name;
    ListMembers(member.type, names);
  }
}

// In a table made anew, an id holds only if one of its schemas gives it the column's latest name.
// Paimon puts all the schemas of the old table into the new one.
bool KeepsItsId(const iceberg::TableMetadata& table, const SourceBinding& binding,
                const ColumnBinding& column) {
  if (table.uuid == binding.uuid) return true;
  return std::ranges::any_of(table.schemas, [&](const iceberg::Schema& schema) {
    return std::ranges::any_of(schema.fields, [&](const iceberg::Field& field) {
      return field.id == column.field_id && EqualsIgnoreCase(field.name, column.latest_name);
    });
  });
}

// Follows a renamed column by its id. One that was dropped and added again, or whose id no longer
// holds, is found by its name. Null if it is gone.
const iceberg::Field* FindColumn(const iceberg::TableMetadata& table, const SourceBinding& binding,
                                 const ColumnBinding& column) {
  const iceberg::Field *by_latest_name = nullptr, *by_name = nullptr;
  for (const iceberg::Field& field : table.CurrentSchema().fields) {
    if (field.id == column.field_id && KeepsItsId(table, binding, column)) return &field;
    const bool has_latest_name = EqualsIgnoreCase(field.name, column.latest_name);
    const bool has_name = EqualsIgnoreCase(field.name, column.name);
    if (!has_latest_name && !has_name) continue;
    const auto claims = [&](const ColumnBinding& other) {
      return &other != &column &&
             (KeepsItsId(table, binding, other)
                  ? other.field_id == field.id
                  : other.field_id >= 0 && EqualsIgnoreCase(other.latest_name, field.name));
    };
    if (std::ranges::any_of(binding.columns, claims)) continue;
    if (has_latest_name) by_latest_name = &field;
    if (has_name) by_name = &field;
  }
  return by_latest_name ? by_latest_name : by_name;
}

// Also brings the binding up to date with the table.
SourcePtr Rebind(const catalog::TablePtr& table, const std::string& zone, SourceBinding& binding) {
  SourceBinding next{binding.name, table->metadata->uuid};
  std::vector<iceberg::Field> fields;
  for (const ColumnBinding& column : binding.columns) {
    const iceberg::Field* found = FindColumn(*table->metadata, binding, column);
    iceberg::Field& field =
        fields.emplace_back(found ? *found : iceberg::Field{.id = -1, .name = column.latest_name});
    next.columns.push_back({column.name, field.id, field.name});
    field.name = column.name;
    if (next.uuid == binding.uuid) RestoreMembers(field.type, binding.members);
    ListMembers(field.type, next.members);
  }
  binding = std::move(next);
  auto source = std::make_shared<scan::IcebergSource>(table, zone, std::move(fields));
  for (size_t i = 0; i < binding.columns.size(); ++i) {
    if (binding.columns[i].field_id >= 0) continue;
    source->columns[i].unreadable_because = "it has been dropped from " + binding.name;
  }
  return source;
}

SourceBinding FirstBinding(const std::string& name, const iceberg::TableMetadata& table) {
  SourceBinding binding{name, table.uuid};
  for (const iceberg::Field& field : table.CurrentSchema().fields) {
    binding.columns.push_back({field.name, field.id, field.name});
  }
  return binding;
}

SourceBinding FirstBinding(const std::string& name, const plan::ViewSource& view) {
  SourceBinding binding{name};
  for (const plan::SourceColumn& column : view.columns) {
    binding.columns.push_back({column.name, -1, column.name});
  }
  return binding;
}

// Which field each name stands for, at any depth.
std::string DescribeNames(const std::vector<iceberg::Field>& fields) {
  return Join(fields, ",", [](const iceberg::Field& field) {
    return Format("{} {:?} ({})", field.id, field.name, DescribeNames(field.type.children));
  });
}

}  // namespace

std::shared_ptr<const plan::Source> SourceResolver::Resolve(const std::vector<std::string>& name) {
  const Name qualified = Qualify(name);
  std::shared_ptr<const plan::Source>& source = named_[qualified.full];
  if (source) return source;
  if (const std::shared_ptr<const plan::ViewSource> view = FindView(qualified)) {
    auto narrowed = std::make_shared<plan::ViewSource>(*view);
    for (const ColumnBinding& column : BindingOf(FirstBinding(qualified.full, *view)).columns) {
      narrowed->shown_columns.push_back(column.name);
    }
    return source = std::move(narrowed);
  }
  const catalog::TablePtr table = Load(qualified);
  SourceBinding& binding = BindingOf(FirstBinding(qualified.full, *table->metadata));
  if (binding.uuid != table->metadata->uuid && !table->metadata->CurrentSnapshot())
    being_remade_ = qualified.full;
  return source = Note(Rebind(table, definition_.time_zone, binding));
}

std::shared_ptr<const plan::Source> SourceResolver::ResolveInView(
    const std::vector<std::string>& name) {
  const Name qualified = Qualify(name);
  std::shared_ptr<const plan::Source>& source = in_views_[qualified.full];
  if (!source) source = FindView(qualified);
  if (source) return source;
  const catalog::TablePtr table = Load(qualified);
  if (!table->metadata->CurrentSnapshot()) being_remade_ = qualified.full;
  found_.indirect["the columns of " + qualified.full] =
      Digest(DescribeNames(table->metadata->CurrentSchema().fields));
  return source = Note(std::make_shared<scan::IcebergSource>(table, definition_.time_zone));
}

bool SourceResolver::AlignBuiltinTables() {
  std::vector<catalog::TableName> names;
  std::vector<catalog::TablePtr*> seen;
  for (auto& [name, table] : tables_) {
    if (table->catalog != catalog::kDefaultCatalog || pins_.contains(name)) continue;
    names.push_back({table->database, table->name});
    seen.push_back(&table);
  }
  if (names.size() < 2) return false;

  is_loading_ = true;
  const std::vector<catalog::TablePtr> latest = catalogs_.builtin().LoadTables(names);
  is_loading_ = false;
  const auto location = [](const catalog::TablePtr& table) { return table->metadata_location; };
  if (std::ranges::equal(
          seen, latest, {}, [&](auto* table) { return location(*table); }, location)) {
    return false;
  }
  for (size_t i = 0; i < seen.size(); ++i) *seen[i] = latest[i];
  named_.clear();
  in_views_.clear();
  views_.clear();
  found_ = {};
  return true;
}

SourceResolver::Name SourceResolver::Qualify(const std::vector<std::string>& name) const {
  const std::string& catalog = name.size() == 3 ? name[0] : definition_.catalog;
  const std::string database = catalog::StoredName(
      catalogs_, catalog, name.size() > 1 ? name[name.size() - 2] : definition_.database);
  const std::string table = catalog::StoredName(catalogs_, catalog, name.back());
  if (database.empty()) {
    Fail(ErrorKind::kInvalid, "No database is selected. Qualify '{}', or run USE first.",
         name.back());
  }
  if (EqualsIgnoreCase(database, "information_schema")) {
    Fail(ErrorKind::kUnsupported, "A materialized view over information_schema is not supported");
  }
  return {catalog, database, table, Format("{}.{}.{}", catalog, database, table)};
}

std::shared_ptr<const plan::ViewSource> SourceResolver::FindView(const Name& name) {
  if (name.catalog != catalog::kDefaultCatalog || tables_.contains(name.full)) return nullptr;
  if (views_.contains(name.full)) return views_.at(name.full);
  const std::optional<LogicalView> view =
      FindLogicalView(catalogs_.builtin(), name.database, name.table);
  if (!view) return nullptr;
  found_.indirect["the logical view " + name.full] = Digest(SerializeDefinition(view->definition));
  return views_[name.full] = ToSource(*view);
}

catalog::TablePtr SourceResolver::Load(const Name& name) {
  if (tables_.contains(name.full)) return tables_.at(name.full);
  if (pins_.contains(name.full)) return tables_[name.full] = pins_.at(name.full);
  is_loading_ = true;
  const catalog::TablePtr table = catalogs_.Get(name.catalog)->LoadTable(name.database, name.table);
  is_loading_ = false;
  return tables_[name.full] = table;
}

SourceResolver::TableSource SourceResolver::Note(TableSource source) {
  if (!std::ranges::contains(found_.sources, source->FullName(), &scan::IcebergSource::FullName)) {
    found_.sources.push_back(source);
  }
  return source;
}

// The stored binding, or `first` if there is none.
SourceBinding& SourceResolver::BindingOf(SourceBinding first) {
  const auto stored = std::ranges::find(definition_.sources, first.name, &SourceBinding::name);
  if (stored != definition_.sources.end()) first = *stored;
  return found_.bindings.emplace_back(std::move(first));
}

}  // namespace freshet::view
