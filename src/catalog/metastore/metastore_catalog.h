#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "catalog/external_catalog.h"
#include "catalog/metastore/metastore.h"

namespace freshet::catalog::metastore {

// The Iceberg tables of AWS Glue or a Hive Metastore. As there, the case of a name does not matter,
// and lists are in lower case. A change whose answer is lost is looked for, and sent again.
class MetastoreCatalog final : public ExternalCatalog {
 public:
  MetastoreCatalog(const CatalogDefinition& definition, std::unique_ptr<Metastore> store);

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

  // Both give the database's folder, which may be empty.
  std::string RequireDatabase(const std::string& database);
  std::string RequireFreeName(const std::string& database, const std::string& name);

  // Gives what `send`, a change of the Metastore, gives; or if that leaves a doubt, what `look`
  // finds. Cannot be cancelled. Throws kOutcomeUnknown, naming `change`, if the doubt remains.
  static bool Insist(const std::string& change, const std::function<bool()>& send,
                     const std::function<Fate()>& look);

  const std::unique_ptr<Metastore> store_;
  const bool has_warehouse_;
};

}  // namespace freshet::catalog::metastore
