#pragma once

#include <memory>

#include "catalog/definition.h"
#include "catalog/metastore/metastore.h"

namespace freshet::catalog::metastore {

// The AWS Glue Data Catalog. A commit names the version of the entry that it read, so it needs no
// lock. Checks the properties, and reaches for nothing. Throws kInvalid or kUnsupported.
std::unique_ptr<Metastore> MakeGlue(const CatalogDefinition& definition);

}  // namespace freshet::catalog::metastore
