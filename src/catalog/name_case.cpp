#include "catalog/name_case.h"

#include "base/strings.h"
#include "catalog/metastore/metastore_catalog.h"
#include "catalog/names.h"

namespace freshet::catalog {

std::string StoredName(Catalogs& catalogs, const std::string& catalog, const std::string& name) {
  std::string lower = ToLower(name);
  if (lower == name) return lower;
  try {
    const auto found = catalogs.GetPlain(catalog);
    return std::dynamic_pointer_cast<metastore::MetastoreCatalog>(found) ? lower : name;
  } catch (const Error& error) {
    if (!IsUnknownName(error)) throw;
    return name;
  }
}

}  // namespace freshet::catalog
