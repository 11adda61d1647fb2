#include "view/dependencies.h"

#include <ranges>

#include "base/format.h"
#include "catalog/lake_view.h"
#include "view/logical_view.h"

namespace freshet::view {
namespace {

std::vector<std::string> InputsOf(catalog::BuiltinCatalog& catalog, const std::string& full_name,
                                  bool of_materialized) {
  const std::optional<catalog::TableEntry> entry = FindEntry(catalog, full_name);
  if (!entry) return {};
  if (const auto view = FindLogicalView(catalog, entry->database, entry->name)) {
    return {std::from_range, std::views::keys(view->definition.visible_columns)};
  }
  if (!of_materialized || entry->kind != catalog::TableKind::kMaterializedView) return {};
  return NamedBy(ParseDefinition(entry->definition));
}

std::set<std::string> Reach(catalog::BuiltinCatalog& catalog, std::vector<std::string> queue,
                            bool through_materialized) {
  std::set<std::string> reached;
  while (!queue.empty()) {
    const auto [name, is_new] = reached.insert(queue.back());
    queue.pop_back();
    if (is_new) queue.append_range(InputsOf(catalog, *name, through_materialized));
  }
  return reached;
}

}  // namespace

std::string BuiltinName(const std::string& database, const std::string& name) {
  return Format("{}.{}.{}", catalog::kDefaultCatalog, database, name);
}

bool IsBuiltinName(const std::string& name) {
  return name.substr(0, name.find('.')) == catalog::kDefaultCatalog;
}

std::pair<std::string, catalog::TableName> SplitName(const std::string& name) {
  const size_t first = name.find('.'), last = name.rfind('.');
  return {name.substr(0, first), {name.substr(first + 1, last - first - 1), name.substr(last + 1)}};
}

std::optional<catalog::TableEntry> FindEntry(catalog::BuiltinCatalog& catalog,
                                             const std::string& name) {
  const auto [owner, table] = SplitName(name);
  return catalog.FindEntry(catalog::EntryDatabase(owner, table.database), table.name);
}

std::vector<std::string> NamedBy(const Definition& definition) {
  return {std::from_range, std::views::transform(definition.sources, &SourceBinding::name)};
}

std::set<std::string> ThroughLogicalViews(catalog::BuiltinCatalog& catalog,
                                          std::vector<std::string> names) {
  return Reach(catalog, std::move(names), /*through_materialized=*/false);
}

std::set<std::string> ThroughAllViews(catalog::BuiltinCatalog& catalog,
                                      std::vector<std::string> names) {
  return Reach(catalog, std::move(names), /*through_materialized=*/true);
}

}  // namespace freshet::view
