#pragma once

#include <map>
#include <string>

#include "catalog/catalog.h"

namespace freshet::view {

// Versions of tables to read in place of their latest, by "catalog.database.table".
using PinnedTables = std::map<std::string, catalog::TablePtr>;

}  // namespace freshet::view
