#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "catalog/transaction.h"

namespace freshet::catalog {

class Pins;
class Store;

struct TableName {
  std::string database, name;

  auto operator<=>(const TableName&) const = default;
};

// What is known of a table without reading any of its files.
struct TableEntry {
  int64_t id = 0;  // Never reused.
  std::string database, name;
  std::string metadata_location;
  std::string definition;  // Opaque to the catalog.
};

// `default_catalog`: Freshet's own tables, named in DIR/catalog.db and kept under DIR/warehouse.
// Thread-safe, and reads never wait for a commit's disk writes. A change that fails, as with
// kDiskFull, leaves the catalog as it was, and usable.
class BuiltinCatalog final : public Catalog {
 public:
  // Creates what is missing. REQUIRES: `data_dir` is absolute, and this process has locked it.
  explicit BuiltinCatalog(const std::string& data_dir);
  ~BuiltinCatalog() override;

  std::vector<std::string> ListDatabases() override;
  std::vector<std::string> ListTables(const std::string& database) override;
  TablePtr LoadTable(const std::string& database, const std::string& name) override;

  // Throws kUnknownTable if the table has been dropped.
  TablePtr LoadTable(int64_t id);

  // The tables as they all were at one instant, in the order asked for.
  std::vector<TablePtr> LoadTables(std::span<const TableName> names);

  // All tables, by database and name.
  std::vector<TableEntry> Entries();
  TableEntry Entry(const std::string& database, const std::string& name);

  // Throws kAlreadyExists.
  void CreateDatabase(const std::string& name);
  // Throws kUnknownDatabase, or kConflict if it holds tables.
  void DropDatabase(const std::string& name);

  // A new id and folder. If no table is ever created in it, the next start removes the folder.
  TableSlot ReserveTable();

  // Writes and syncs the new metadata files, then commits. Gives the created and swapped tables, in
  // the order they were added. A dropped table's folder goes once its last pin is released.
  // `stop` is honoured only before the commit. Removing old metadata files is the caller's work.
  std::vector<TablePtr> Commit(Transaction&& transaction, const std::stop_token& stop = {});

  // Every version of the table that someone holds. Whoever loads the table later gets the version
  // that is current now or a newer one.
  std::vector<TablePtr> PinnedTables(int64_t id);

  // "file:///DIR/warehouse".
  const std::string& warehouse() const { return warehouse_; }

  // What the catalog keeps besides tables.
  Store& store() { return *store_; }

 private:
  struct Current {
    TableEntry entry;
    std::shared_ptr<const iceberg::TableMetadata> metadata;  // Null until first loaded.
  };

  // These require `memory_mutex_`.
  void RequireDatabase(const std::string& database) const;
  std::vector<std::string> TableNames(const std::string& database) const;
  Current& Find(const TableName& name);
  TablePtr Pin(Current& current);

  void Load();
  void Check(const Transaction& transaction);
  void CheckNames(const Transaction& transaction);
  void Persist(const Transaction& transaction);
  std::vector<TablePtr> Publish(const Transaction& transaction);
  std::string Folder(int64_t id) const;

  const std::string warehouse_;
  const std::shared_ptr<Store> store_;
  const std::shared_ptr<Pins> pins_;

  std::mutex change_mutex_;  // Held through a whole change, and taken before `memory_mutex_`.
  std::mutex memory_mutex_;  // Guards the following copy of what is committed.
  std::set<std::string> databases_;
  std::map<int64_t, Current> tables_;
  std::map<TableName, int64_t> ids_;
};

}  // namespace freshet::catalog
