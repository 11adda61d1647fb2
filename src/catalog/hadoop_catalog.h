#pragma once

#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "catalog/metadata_cache.h"

namespace freshet::catalog {

// Reads Iceberg's Hadoop catalog layout: WAREHOUSE/database/table/metadata/v<N>.metadata.json.
// A namespace within another is the database "outer.inner". Nothing is ever created or changed.
class HadoopCatalog final : public Catalog {
 public:
  HadoopCatalog(std::string name, std::string warehouse);

  std::vector<std::string> ListDatabases() override;
  std::vector<std::string> ListTables(const std::string& database) override;
  TablePtr LoadTable(const std::string& database, const std::string& name) override;

 private:
  // Throws kUnknownDatabase.
  std::string DatabaseFolder(const std::string& database);
  std::string MetadataLocation(const std::string& database, const std::string& name);

  const std::string name_;
  const std::string warehouse_;
  MetadataCache cache_;
};

}  // namespace freshet::catalog
