#include "catalog/catalog.h"

#include "base/error.h"
#include "base/strings.h"

namespace freshet::catalog {

void FailUnknownDatabase(std::string_view catalog, std::string_view database,
                         const std::vector<std::string>& known) {
  Fail(ErrorKind::kUnknownDatabase, "Unknown database '{}' in catalog '{}'.{}", database, catalog,
       DidYouMean(database, known));
}

void FailUnknownTable(std::string_view catalog, std::string_view database, std::string_view name,
                      const std::vector<std::string>& known) {
  Fail(ErrorKind::kUnknownTable, "Unknown table '{}' in database '{}.{}'.{}", name, catalog,
       database, DidYouMean(name, known));
}

}  // namespace freshet::catalog
