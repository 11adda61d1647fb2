#pragma once

#include <map>
#include <memory>
#include <string>

#include "catalog/catalog.h"

namespace freshet::catalog::rest {

// A client of an Iceberg REST catalog, from the properties of CREATE EXTERNAL CATALOG. It checks
// those that start with "iceberg.catalog." or "client.", and grants its own access to S3. Reaches
// for nothing. Throws kInvalid or kUnsupported.
std::shared_ptr<Catalog> MakeRestCatalog(const std::string& name,
                                         const std::map<std::string, std::string>& properties);

}  // namespace freshet::catalog::rest
