#include "statements/resolver.h"

#include "base/strings.h"
#include "catalog/catalogs.h"
#include "scan/sources.h"
#include "statements/describe.h"
#include "statements/system_tables.h"

namespace freshet::statements {
namespace {

std::shared_ptr<const plan::Source> TableSource(const Context& context,
                                                const catalog::TablePtr& table) {
  return std::make_shared<scan::IcebergSource>(table, context.settings.time_zone());
}

}  // namespace

std::shared_ptr<const plan::Source> SessionResolver::Resolve(const std::vector<std::string>& name) {
  FullName full = context_.QualifyTable(name);
  if (IsInformationSchema(full.database)) {
    full.database = kInformationSchema;
    full.name = ToLower(full.name);
  }
  auto& source = sources_[{full.catalog, full.database, full.name}];
  if (!source) source = Load(full);
  return source;
}

std::shared_ptr<const plan::Source> SessionResolver::Load(const FullName& name) {
  const std::shared_ptr<catalog::Catalog> owner = context_.service.catalogs().Get(name.catalog);
  if (name.database == kInformationSchema) return ToSource(name, ReadSystemTable(context_, name));
  const catalog::TablePtr table = owner->LoadTable(name.database, name.name);
  if (name.catalog == catalog::kDefaultCatalog) native_tables_.push_back(table);
  return TableSource(context_, table);
}

bool SessionResolver::AlignNativeTables() {
  if (native_tables_.size() < 2) return false;
  std::vector<catalog::TableName> names;
  names.reserve(native_tables_.size());
  for (const catalog::TablePtr& table : native_tables_) {
    names.push_back({table->database, table->name});
  }
  const std::vector<catalog::TablePtr> aligned =
      context_.service.catalogs().builtin().LoadTables(names);

  bool has_changed = false;
  for (size_t i = 0; i < aligned.size(); ++i) {
    const catalog::TablePtr& table = aligned[i];
    if (table->metadata_location == native_tables_[i]->metadata_location) continue;
    sources_[{table->catalog, table->database, table->name}] = TableSource(context_, table);
    has_changed = true;
  }
  native_tables_ = aligned;
  return has_changed;
}

}  // namespace freshet::statements
