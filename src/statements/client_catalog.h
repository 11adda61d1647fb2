#pragma once

#include <deque>
#include <mutex>
#include <stop_token>
#include <string>

#include "catalog/builtin_catalog.h"
#include "iceberg/requests.h"

namespace freshet::table {
class Loads;
class Tables;
}  // namespace freshet::table

namespace freshet::statements {

// The changes that other engines may make to the built-in catalog, which it has no other way to
// take in. Each is refused with kInvalid if it would break a table's rules, or something that reads
// the table. Thread-safe.
class ClientCatalog {
 public:
  ClientCatalog(table::Tables& tables, table::Loads& loads) : tables_(tables), loads_(loads) {}

  void CreateDatabase(const std::string& name);

  // A staged table is in no catalog yet, and has no `metadata_location`. It waits for its commit
  // until the process ends.
  catalog::TablePtr CreateTable(const std::string& database, iceberg::CreateRequest request);

  // Throws kConflict if the request was made from a version that is no longer the latest.
  catalog::TablePtr Commit(const catalog::TableName& name, const iceberg::CommitRequest& request,
                           const std::stop_token& stop);

  void DropTable(const catalog::TableName& name);
  void RenameTable(const catalog::TableName& name, const catalog::TableName& new_name);

 private:
  catalog::BuiltinCatalog& builtin() const;
  catalog::TablePtr LoadToChange(const catalog::TableName& name) const;
  void RequireFreeName(const catalog::TableName& name) const;
  void RefuseIfPrepared(const catalog::Table& table) const;

  void Stage(catalog::TablePtr table);
  catalog::TablePtr TakeStaged(const std::string& uuid);
  catalog::TablePtr CommitStaged(const catalog::TableName& name, const std::string& uuid,
                                 const iceberg::CommitRequest& request,
                                 const std::stop_token& stop);
  catalog::TablePtr Register(const catalog::Table& staged, iceberg::TableMetadata metadata);

  // The version to commit, or nothing if the request changes nothing.
  std::optional<iceberg::TableMetadata> Review(const catalog::Table& base,
                                               const iceberg::CommitRequest& request,
                                               const std::stop_token& stop) const;
  void CheckKeepsHistory(const catalog::Table& base, const iceberg::TableMetadata& next) const;

  table::Tables& tables_;
  table::Loads& loads_;
  std::mutex mutex_;
  std::deque<catalog::TablePtr> staged_;  // Oldest first.
};

}  // namespace freshet::statements
