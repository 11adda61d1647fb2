#pragma once

#include <memory>

#include "catalog/definition.h"
#include "catalog/metastore/metastore.h"

namespace freshet::catalog::metastore {

// A Hive Metastore, over Thrift. A commit takes the table's lock, unless the table says not to, and
// also names the pointer that it expects, which newer releases check. Checks the properties, and
// reaches for nothing. Throws kInvalid or kUnsupported.
std::unique_ptr<Metastore> MakeHive(const CatalogDefinition& definition);

}  // namespace freshet::catalog::metastore
