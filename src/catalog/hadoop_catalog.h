#pragma once

#include <memory>
#include <string>
#include <vector>

#include "catalog/external_catalog.h"

namespace freshet::catalog {

// Iceberg's Hadoop catalog layout: WAREHOUSE/database/table/metadata/v<N>.metadata.json. A commit
// creates the next such file. A namespace within another is the database "outer.inner". A table is
// its folder, so one that is dropped but not purged moves to WAREHOUSE/.dropped. On S3, where
// nothing can move, it must be purged.
class HadoopCatalog final : public ExternalCatalog {
 public:
  explicit HadoopCatalog(const CatalogDefinition& definition);

  std::vector<std::string> ListDatabases() override;
  std::vector<std::string> ListTables(const std::string& database) override;
  void CreateDatabase(const std::string& name) override;
  void DropDatabase(const std::string& name) override;
  std::string NewTableLocation(const std::string& database, const std::string& name) override;
  void CheckWritable(const Table& table) const override;

 private:
  std::string MetadataLocation(const std::string& database, const std::string& name) override;
  bool Swap(const Table& base, iceberg::TableMetadata& next, const std::stop_token& stop) override;
  void Register(const std::string& database, const std::string& name,
                iceberg::TableMetadata& metadata, const std::stop_token& stop) override;
  void Unregister(const std::string& database, const std::string& name, bool purge) override;
  void Rename(const std::string& database, const std::string& name, const std::string& new_database,
              const std::string& new_name) override;

  // Throws kUnknownDatabase.
  std::string DatabaseFolder(const std::string& database);
  // Gives where the folder now is.
  std::string SetAside(const std::string& folder, const std::string& name) const;

  const std::string warehouse_;
};

// Throws kInvalid or kUnsupported.
std::shared_ptr<Catalog> MakeHadoopCatalog(const CatalogDefinition& definition);

}  // namespace freshet::catalog
