#pragma once

#include <memory>
#include <string>
#include <vector>

#include "catalog/external_catalog.h"
#include "catalog/jdbc_database.h"

namespace freshet::catalog {

// Iceberg's JDBC catalog in SQLite or PostgreSQL, such as PyIceberg's SqlCatalog writes.
class JdbcCatalog final : public ExternalCatalog {
 public:
  JdbcCatalog(const CatalogDefinition& definition, JdbcOptions options);

  std::vector<std::string> ListDatabases() override;
  std::vector<std::string> ListTables(const std::string& database) override;
  void CreateDatabase(const std::string& name) override;
  void DropDatabase(const std::string& name) override;
  std::string NewTableLocation(const std::string& database, const std::string& name) override;

 private:
  std::string MetadataLocation(const std::string& database, const std::string& name) override;
  bool Swap(const Table& base, iceberg::TableMetadata& next, const std::stop_token& stop) override;
  void Register(const std::string& database, const std::string& name,
                iceberg::TableMetadata& metadata, const std::stop_token& stop) override;
  void Unregister(const std::string& database, const std::string& name, bool purge) override;
  void Rename(const std::string& database, const std::string& name, const std::string& new_database,
              const std::string& new_name) override;

  std::vector<std::string> Databases(JdbcRows& rows) const;
  void RequireDatabase(JdbcRows& rows, const std::string& database) const;
  // Gives its metadata location, which may be empty.
  std::string RequireTable(JdbcRows& rows, const std::string& database,
                           const std::string& name) const;
  void RequireFreeName(JdbcRows& rows, const std::string& database, const std::string& name) const;

  // Moves the table from the metadata file `base` to `next`, or adds it if `base` is empty. False
  // if another writer came first.
  bool Point(const std::string& database, const std::string& name, const std::string& base,
             const std::string& next, const std::stop_token& stop);

  JdbcDatabase database_;
};

std::shared_ptr<Catalog> MakeJdbcCatalog(const CatalogDefinition& definition);

}  // namespace freshet::catalog
