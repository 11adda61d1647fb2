#pragma once

#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "catalog/metadata_cache.h"

namespace freshet::catalog {

// Reads Iceberg's JDBC catalog layout from a SQLite file, such as PyIceberg's SqlCatalog writes.
// The file is opened anew for each call, and is never created or changed.
class JdbcCatalog final : public Catalog {
 public:
  // `name` is what users call the catalog; `stored_name` is its `catalog_name` in the file.
  JdbcCatalog(std::string name, std::string path, std::string stored_name);

  std::vector<std::string> ListDatabases() override;
  std::vector<std::string> ListTables(const std::string& database) override;
  TablePtr LoadTable(const std::string& database, const std::string& name) override;

 private:
  std::string MetadataLocation(const std::string& database, const std::string& name);

  const std::string name_;
  const std::string path_;
  const std::string stored_name_;
  MetadataCache cache_;
};

}  // namespace freshet::catalog
