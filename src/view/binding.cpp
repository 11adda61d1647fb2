#include "view/binding.h"

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"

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
  for (const auto& [name, id] : binding.columns) {
    auto field = table->metadata->uuid == binding.uuid
                     ? std::ranges::find(current, id, &iceberg::Field::id)
                     : current.end();
    if (field == current.end()) {
      field = std::ranges::find_if(current,
                                   [&](const auto& f) { return EqualsIgnoreCase(f.name, name); });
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

    const catalog::TablePtr table = catalogs_.Get(catalog)->LoadTable(database, name.back());
    const auto binding = std::ranges::find(definition_.sources, full_name, &SourceBinding::name);
    return sources.emplace_back(
        binding == definition_.sources.end()
            ? std::make_shared<scan::IcebergSource>(table, definition_.time_zone)
            : Rebind(table, definition_.time_zone, *binding));
  }

  std::vector<SourcePtr> sources;

 private:
  catalog::Catalogs& catalogs_;
  const Definition& definition_;
};

}  // namespace

BoundView BindView(catalog::Catalogs& catalogs, const Definition& definition,
                   const sql::Query& query, int64_t now) {
  SourceResolver resolver(catalogs, definition);
  plan::BindContext context{.resolver = &resolver,
                            .environment = {.time_zone = definition.time_zone,
                                            .now = now,
                                            .catalog = definition.catalog,
                                            .database = definition.database,
                                            .user = definition.creator}};
  plan::BoundQuery bound = plan::Bind(query, context);
  return {std::move(bound), std::move(resolver.sources)};
}

SourceBinding BindingOf(const scan::IcebergSource& source) {
  SourceBinding binding{.name = source.FullName(), .uuid = source.table->metadata->uuid};
  for (const iceberg::Field& field : source.fields)
    binding.columns.emplace_back(field.name, field.id);
  return binding;
}

}  // namespace freshet::view
