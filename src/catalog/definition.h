#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "catalog/catalog.h"

namespace freshet::catalog {

using Properties = std::map<std::string, std::string>;

// What CREATE EXTERNAL CATALOG says.
struct CatalogDefinition {
  std::string name;
  std::string comment;
  Properties properties;
};

// Checks the properties, but does not reach for the catalog. Throws kInvalid or kUnsupported.
std::shared_ptr<Catalog> MakeCatalog(const CatalogDefinition& definition);

// Whether the property's value must never be shown.
bool IsSecretProperty(std::string_view key);

}  // namespace freshet::catalog
