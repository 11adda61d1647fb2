#pragma once

#include <memory>

#include "catalog/catalog.h"
#include "catalog/definition.h"

namespace freshet::catalog {

// A client of an Iceberg REST catalog. Reaches for nothing. Throws kInvalid or kUnsupported.
std::shared_ptr<Catalog> MakeRestCatalog(const CatalogDefinition& definition);

}  // namespace freshet::catalog
