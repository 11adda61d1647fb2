#include "view/binding.h"

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "sql/parser.h"
#include "sql/quote.h"

namespace freshet::view {
namespace {

using SourcePtr = std::shared_ptr<const scan::IcebergSource>;

// Follows a renamed column by its id. One that was dropped and added again, or that is in a table
// made anew, is found by its name.
SourcePtr Rebind(const catalog::TablePtr& table, const std::string& zone,
                 const SourceBinding& binding) {
  const std::vector<iceberg::Field>& current = table->metadata->CurrentSchema().fields;
  std::vector<iceberg::Field> fields;
  std::vector<size_t> dropped;
  const bool is_same_table = table->metadata->uuid == binding.uuid;
  const auto is_bound = [&](const iceberg::Field& field) {
    return is_same_table &&
           std::ranges::contains(binding.columns, field.id, [](const auto& c) { return c.second; });
  };
  for (const auto& [name, id] : binding.columns) {
    auto field =
        is_same_table ? std::ranges::find(current, id, &iceberg::Field::id) : current.end();
    if (field == current.end()) {
      field = std::ranges::find_if(
          current, [&](const auto& f) { return EqualsIgnoreCase(f.name, name) && !is_bound(f); });
    }
    if (field == current.end()) dropped.push_back(fields.size());
    fields.emplace_back(field == current.end() ? iceberg::Field() : *field).name = name;
  }
  auto source = std::make_shared<scan::IcebergSource>(table, zone, std::move(fields));
  for (const size_t index : dropped) {
    source->columns[index].unreadable_because = "it has been dropped from " + binding.name;
  }
  return source;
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
    const auto binding = std::ranges::find(definition_.sources, full_name, &SourceBinding::name);
    return sources.emplace_back(
        binding == definition_.sources.end()
            ? std::make_shared<scan::IcebergSource>(table, definition_.time_zone)
            : Rebind(table, definition_.time_zone, *binding));
  }

  std::vector<SourcePtr> sources;
  bool is_loading = false;  // Stays set if loading a table fails.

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
  return {std::move(bound), std::move(resolver.sources), std::move(names)};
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
    if (resolver.is_loading || error.kind() == ErrorKind::kInternal)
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

SourceBinding BindingOf(const scan::IcebergSource& source) {
  SourceBinding binding{.name = source.FullName(), .uuid = source.table->metadata->uuid};
  for (const iceberg::Field& field : source.fields)
    binding.columns.emplace_back(field.name, field.id);
  return binding;
}

}  // namespace freshet::view
