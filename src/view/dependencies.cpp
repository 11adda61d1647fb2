#include "view/dependencies.h"

#include <ranges>

#include "base/format.h"
#include "view/logical_view.h"

namespace freshet::view {
namespace {

std::vector<std::string> InputsOf(catalog::BuiltinCatalog& catalog, const std::string& full_name,
                                  bool of_materialized) {
  if (!IsBuiltinName(full_name)) return {};
  const auto [database, name] = SplitName(full_name).second;
  if (const std::optional<LogicalView> view = FindLogicalView(catalog, database, name)) {
    return {std::from_range, std::views::keys(view->definition.visible_columns)};
  }
  const std::optional<catalog::TableEntry> entry = catalog.FindEntry(database, name);
  if (!of_materialized || !entry || entry->kind != catalog::TableKind::kMaterializedView) return {};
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
