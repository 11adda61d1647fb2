#pragma once

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "catalog/builtin_catalog.h"
#include "view/definition.h"

// What reads what, by the stored definitions. Names are "catalog.database.table", and need not
// exist.
namespace freshet::view {

std::string BuiltinName(const std::string& database, const std::string& name);
bool IsBuiltinName(const std::string& name);

// The catalog, and the table in it. Only a database's name may hold dots.
std::pair<std::string, catalog::TableName> SplitName(const std::string& name);

// The built-in catalog's entry of that name, which for a lake view is its anchor.
std::optional<catalog::TableEntry> FindEntry(catalog::BuiltinCatalog& catalog,
                                             const std::string& name);

// What the view's query itself names.
std::vector<std::string> NamedBy(const Definition& definition);

// `names`, and whatever the logical views among them read, at any depth.
std::set<std::string> ThroughLogicalViews(catalog::BuiltinCatalog& catalog,
                                          std::vector<std::string> names);

// The same through materialized views as well.
std::set<std::string> ThroughAllViews(catalog::BuiltinCatalog& catalog,
                                      std::vector<std::string> names);

}  // namespace freshet::view
