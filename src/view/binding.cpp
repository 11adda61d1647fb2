#include "view/binding.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/strings.h"
#include "sql/parser.h"
#include "sql/quote.h"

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

// Follows a renamed column by its id. One that was dropped and added again, or that is in a table
// made anew, is found by its name. Null if it is gone.
const iceberg::Field* FindColumn(const iceberg::TableMetadata& table, const SourceBinding& binding,
                                 const ColumnBinding& column) {
  const bool is_same_table = table.uuid == binding.uuid;
  const iceberg::Field *by_latest_name = nullptr, *by_name = nullptr;
  for (const iceberg::Field& field : table.CurrentSchema().fields) {
    if (is_same_table && field.id == column.field_id) return &field;
    const auto claims = [&](const ColumnBinding& other) {
      return &other != &column &&
             (is_same_table
                  ? other.field_id == field.id
                  : other.field_id >= 0 && EqualsIgnoreCase(other.latest_name, field.name));
    };
    if (std::ranges::any_of(binding.columns, claims)) continue;
    if (EqualsIgnoreCase(field.name, column.latest_name)) by_latest_name = &field;
    if (EqualsIgnoreCase(field.name, column.name)) by_name = &field;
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

class SourceResolver final : public plan::Resolver {
 public:
  SourceResolver(catalog::Catalogs& catalogs, const Definition& definition)
      : catalogs_(catalogs), definition_(definition) {}

  std::shared_ptr<const plan::Source> Resolve(const std::vector<std::string>& name) override {
    const std::string& catalog = name.size() == 3 ? name[0] : definition_.catalog;
    const std::string& database = name.size() > 1 ? name[name.size() - 2] : definition_.database;
    if (database.empty()) {
      Fail(ErrorKind::kInvalid, "No database is selected. Qualify '{}', or run USE first.",
           name.back());
    }
    if (EqualsIgnoreCase(database, "information_schema")) {
      Fail(ErrorKind::kUnsupported, "A materialized view over information_schema is not supported");
    }
    const std::string full_name = Format("{}.{}.{}", catalog, database, name.back());
    const auto known = std::ranges::find(sources, full_name, &scan::IcebergSource::FullName);
    if (known != sources.end()) return *known;

    is_loading = true;
    const catalog::TablePtr table = catalogs_.Get(catalog)->LoadTable(database, name.back());
    is_loading = false;
    const auto stored = std::ranges::find(definition_.sources, full_name, &SourceBinding::name);
    SourceBinding& binding = bindings.emplace_back(
        stored == definition_.sources.end() ? FirstBinding(full_name, *table->metadata) : *stored);
    is_being_remade |= binding.uuid != table->metadata->uuid && !table->metadata->CurrentSnapshot();
    return sources.emplace_back(Rebind(table, definition_.time_zone, binding));
  }

  std::vector<SourcePtr> sources;
  std::vector<SourceBinding> bindings;
  bool is_being_remade = false;  // A source is new and empty, so its schema may be a placeholder.
  bool is_loading = false;       // Stays set if loading a table fails.

 private:
  catalog::Catalogs& catalogs_;
  const Definition& definition_;
};

BoundView BindWith(SourceResolver& resolver, const Definition& definition, const sql::Query& query,
                   int64_t now) {
  plan::BindContext context{.resolver = &resolver,
                            .environment = {.time_zone = definition.time_zone,
                                            .now = now,
                                            .catalog = definition.catalog,
                                            .database = definition.database,
                                            .user = definition.creator}};
  std::vector<sql::Name> names;
  context.on_table = [&](const sql::Name& name) { names.push_back(name); };
  plan::BoundQuery bound = plan::Bind(query, context);
  return {std::move(bound), std::move(resolver.sources), std::move(resolver.bindings),
          std::move(names)};
}

}  // namespace

BoundView BindView(catalog::Catalogs& catalogs, const Definition& definition,
                   const sql::Query& query, int64_t now) {
  SourceResolver resolver(catalogs, definition);
  return BindWith(resolver, definition, query, now);
}

BoundView RebindView(catalog::Catalogs& catalogs, const Definition& definition, int64_t now) {
  SourceResolver resolver(catalogs, definition);
  try {
    return BindWith(resolver, definition, *sql::ParseQuery(definition.query), now);
  } catch (const Error& error) {
    const std::string message = Format("In the view's query: {}", error.what());
    if (resolver.is_loading || resolver.is_being_remade || error.kind() == ErrorKind::kInternal)
      throw Error(error.kind(), message);
    throw BrokenView(message);
  }
}

std::string QualifyTables(catalog::Catalogs& catalogs, const Definition& definition) {
  std::map<std::pair<int, int>, std::string> prefixes;
  for (const sql::Name& name : RebindView(catalogs, definition, 0).table_names) {
    std::string& prefix = prefixes[{name.location.line, name.location.column}];
    prefix = name.parts.size() < 3 ? sql::QuoteName(definition.catalog) + "." : "";
    if (name.parts.size() < 2) prefix += sql::QuoteName(definition.database) + ".";
  }
  std::string text;
  sql::Location place;
  for (const char byte : definition.query) {
    if (const auto prefix = prefixes.extract({place.line, place.column})) text += prefix.mapped();
    text += byte;
    place = sql::After({&byte, 1}, place);
  }
  return text;
}

}  // namespace freshet::view
