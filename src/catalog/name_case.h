#pragma once

#include <string>

#include "catalog/catalogs.h"

namespace freshet::catalog {

// The one spelling of a database's or table's name in `catalog`, which need not exist. Glue and
// Hive ignore case, and all that Freshet keeps by name must agree with them.
std::string StoredName(Catalogs& catalogs, const std::string& catalog, const std::string& name);

}  // namespace freshet::catalog
