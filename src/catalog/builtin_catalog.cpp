#include "catalog/builtin_catalog.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/fault.h"
#include "base/log.h"
#include "base/stop.h"
#include "catalog/names.h"
#include "catalog/pins.h"
#include "catalog/run_rows.h"
#include "catalog/store.h"
#include "storage/files.h"

namespace freshet::catalog {
namespace {

// For files that nothing refers to any more, where a failure costs only space.
bool TryRemove(const std::string& location) {
  try {
    storage::RemoveTree(location);
    return true;
  } catch (const Error& error) {
    Log(LogLevel::kWarning, error.what());
    return false;
  }
}

// Iceberg metadata holds absolute paths, so a moved or copied directory would go on using, and
// deleting, the files of the original.
void ClaimWarehouse(Sqlite& sqlite, const std::string& warehouse) {
  if (auto row = sqlite.Query("SELECT warehouse FROM state WHERE EXISTS (SELECT 1 FROM tables)");
      row.Next() && row.Text(0) != warehouse) {
    Fail(ErrorKind::kInvalid,
         "The data directory has moved: its tables name their files under {}, not {}. Move it back",
         row.Text(0), warehouse);
  }
  sqlite.Execute("UPDATE state SET warehouse = ?", {warehouse});
}

}  // namespace

BuiltinCatalog::BuiltinCatalog(const std::string& data_dir)
    : warehouse_("file://" + storage::Child(data_dir, "warehouse")),
      store_(std::make_shared<Store>(storage::Child(data_dir, "catalog.db"))),
      pins_(std::make_shared<Pins>()) {
  store_->Write([&](Sqlite& sqlite) {
    ClaimWarehouse(sqlite, warehouse_);
    std::vector<int64_t> unowned;
    for (auto row = sqlite.Query("SELECT id FROM unowned_folders"); row.Next();) {
      unowned.push_back(row.Integer(0));
    }
    for (const int64_t id : unowned) {
      if (TryRemove(Folder(id))) sqlite.Execute("DELETE FROM unowned_folders WHERE id = ?", {id});
    }
  });
  storage::CreateFolder(warehouse_);
  Load();
}

BuiltinCatalog::~BuiltinCatalog() = default;

void BuiltinCatalog::Load() {
  store_->Read([&](Sqlite& sqlite) {
    for (auto row = sqlite.Query("SELECT name FROM databases"); row.Next();) {
      databases_.insert(row.Text(0));
    }
    auto row = sqlite.Query("SELECT id, database, name, metadata_location, definition FROM tables");
    while (row.Next()) {
      const TableEntry entry{row.Integer(0), row.Text(1), row.Text(2), row.Text(3), row.Text(4)};
      ids_[{entry.database, entry.name}] = entry.id;
      tables_[entry.id].entry = entry;
    }
  });
}

std::string BuiltinCatalog::Folder(int64_t id) const {
  return storage::Child(warehouse_, std::to_string(id));
}

void BuiltinCatalog::RequireDatabase(const std::string& database) const {
  if (databases_.contains(database)) return;
  FailUnknownDatabase(kDefaultCatalog, database, {databases_.begin(), databases_.end()});
}

std::vector<std::string> BuiltinCatalog::TableNames(const std::string& database) const {
  RequireDatabase(database);
  std::vector<std::string> names;
  for (auto it = ids_.lower_bound({database, ""});
       it != ids_.end() && it->first.database == database; ++it) {
    names.push_back(it->first.name);
  }
  return names;
}

BuiltinCatalog::Current& BuiltinCatalog::Find(const TableName& name) {
  if (const auto found = ids_.find(name); found != ids_.end()) return tables_.at(found->second);
  FailUnknownTable(kDefaultCatalog, name.database, name.name, TableNames(name.database));
}

TablePtr BuiltinCatalog::Pin(Current& current) {
  const TableEntry& entry = current.entry;
  if (!current.metadata) {
    current.metadata =
        std::make_shared<iceberg::TableMetadata>(iceberg::ReadMetadata(entry.metadata_location));
  }
  return pins_->Add({.catalog = std::string(kDefaultCatalog),
                     .database = entry.database,
                     .name = entry.name,
                     .metadata_location = entry.metadata_location,
                     .metadata = current.metadata,
                     .id = entry.id,
                     .definition = entry.definition});
}

std::vector<std::string> BuiltinCatalog::ListDatabases() {
  const std::scoped_lock lock(memory_mutex_);
  return {databases_.begin(), databases_.end()};
}

std::vector<std::string> BuiltinCatalog::ListTables(const std::string& database) {
  const std::scoped_lock lock(memory_mutex_);
  return TableNames(database);
}

TablePtr BuiltinCatalog::LoadTable(const std::string& database, const std::string& name) {
  const std::scoped_lock lock(memory_mutex_);
  return Pin(Find({database, name}));
}

TablePtr BuiltinCatalog::LoadTable(int64_t id) {
  const std::scoped_lock lock(memory_mutex_);
  const auto found = tables_.find(id);
  if (found == tables_.end()) Fail(ErrorKind::kUnknownTable, "Table {} has been dropped", id);
  return Pin(found->second);
}

std::vector<TablePtr> BuiltinCatalog::LoadTables(std::span<const TableName> names) {
  std::vector<TablePtr> tables;
  tables.reserve(names.size());
  const std::scoped_lock lock(memory_mutex_);
  for (const TableName& name : names) tables.push_back(Pin(Find(name)));
  return tables;
}

std::vector<TableEntry> BuiltinCatalog::Entries() {
  const std::scoped_lock lock(memory_mutex_);
  std::vector<TableEntry> entries;
  entries.reserve(ids_.size());
  for (const auto& [name, id] : ids_) entries.push_back(tables_.at(id).entry);
  return entries;
}

TableEntry BuiltinCatalog::Entry(const std::string& database, const std::string& name) {
  const std::scoped_lock lock(memory_mutex_);
  return Find({database, name}).entry;
}

std::vector<TablePtr> BuiltinCatalog::PinnedTables(int64_t id) { return pins_->Held(id); }

// What follows reads the memory copy under `change_mutex_` alone, since writing it takes both.

void BuiltinCatalog::CreateDatabase(const std::string& name) {
  CheckNewName("database", name);
  const std::scoped_lock change(change_mutex_);
  if (databases_.contains(name)) {
    Fail(ErrorKind::kAlreadyExists, "Database '{}' already exists", name);
  }
  store_->Write(
      [&](Sqlite& sqlite) { sqlite.Execute("INSERT INTO databases VALUES (?)", {name}); });
  const std::scoped_lock lock(memory_mutex_);
  databases_.insert(name);
}

void BuiltinCatalog::DropDatabase(const std::string& name) {
  const std::scoped_lock change(change_mutex_);
  if (const std::vector<std::string> tables = TableNames(name); !tables.empty()) {
    Fail(ErrorKind::kConflict, "Database '{}' still holds '{}'", name, tables.front());
  }
  store_->Write(
      [&](Sqlite& sqlite) { sqlite.Execute("DELETE FROM databases WHERE name = ?", {name}); });
  const std::scoped_lock lock(memory_mutex_);
  databases_.erase(name);
}

TableSlot BuiltinCatalog::ReserveTable() {
  int64_t id = 0;
  store_->Write([&](Sqlite& sqlite) {
    id = sqlite.QueryInteger("SELECT last_table_id FROM state") + 1;
    // A folder that the catalog does not know, as after restoring catalog.db, is not ours to use.
    while (storage::Exists(Folder(id))) ++id;
    sqlite.Execute("UPDATE state SET last_table_id = ?", {id});
    sqlite.Execute("INSERT INTO unowned_folders VALUES (?)", {id});
  });
  return {id, Folder(id)};
}

void BuiltinCatalog::Check(const Transaction& transaction) {
  const auto require = [&](int64_t id, const std::string& name) -> const TableEntry& {
    const auto found = tables_.find(id);
    if (found == tables_.end()) Fail(ErrorKind::kConflict, "Table {} has been dropped", name);
    return found->second.entry;
  };
  for (const Transaction::Version& version : transaction.versions_) {
    const std::string name = Format("'{}.{}'", version.database, version.name);
    if (!version.base_location.empty() &&
        require(version.table_id, name).metadata_location != version.base_location) {
      Fail(ErrorKind::kConflict, "Table {} was changed by another commit", name);
    }
  }
  for (const auto& [id, definition] : transaction.definitions_) require(id, std::to_string(id));
  for (const int64_t id : transaction.drops_) require(id, std::to_string(id));
  for (const Transaction::Rename& rename : transaction.renames_) {
    require(rename.table_id, std::to_string(rename.table_id));
  }
  CheckNames(transaction);
}

void BuiltinCatalog::CheckNames(const Transaction& transaction) {
  std::set<TableName> claimed;
  const auto claim = [&](const TableName& name) {
    CheckNewName("table", name.name);
    RequireDatabase(name.database);
    const auto holder = ids_.find(name);
    const bool is_held =
        holder != ids_.end() && !std::ranges::contains(transaction.renames_, holder->second,
                                                       &Transaction::Rename::table_id);
    if (is_held || !claimed.insert(name).second) {
      Fail(ErrorKind::kAlreadyExists, "Table '{}.{}' already exists", name.database, name.name);
    }
  };
  for (const Transaction::Rename& rename : transaction.renames_) {
    claim({rename.database, rename.name});
  }
  for (const Transaction::Version& version : transaction.versions_) {
    if (version.base_location.empty()) claim({version.database, version.name});
  }
}

void BuiltinCatalog::Persist(const Transaction& transaction) {
  store_->Write([&](Sqlite& sqlite) {
    // Names must be unique after each statement, so all the old ones are given up first.
    for (const Transaction::Rename& rename : transaction.renames_) {
      sqlite.Execute("UPDATE tables SET database = '', name = id WHERE id = ?", {rename.table_id});
    }
    for (const Transaction::Rename& rename : transaction.renames_) {
      sqlite.Execute("UPDATE tables SET database = ?, name = ? WHERE id = ?",
                     {rename.database, rename.name, rename.table_id});
    }
    for (const Transaction::Version& version : transaction.versions_) {
      const std::string& file = version.metadata->file_location;
      if (version.base_location.empty()) {
        sqlite.Execute(
            "INSERT INTO tables VALUES (?, ?, ?, ?, ?)",
            {version.table_id, version.database, version.name, file, version.definition});
        sqlite.Execute("DELETE FROM unowned_folders WHERE id = ?", {version.table_id});
      } else {
        sqlite.Execute("UPDATE tables SET metadata_location = ? WHERE id = ?",
                       {file, version.table_id});
      }
    }
    for (const auto& [id, definition] : transaction.definitions_) {
      sqlite.Execute("UPDATE tables SET definition = ? WHERE id = ?", {definition, id});
    }
    for (const int64_t id : transaction.drops_) {
      sqlite.Execute("DELETE FROM tables WHERE id = ?", {id});
      sqlite.Execute("INSERT INTO unowned_folders VALUES (?)", {id});
    }
    for (const RunRecord& record : transaction.runs_) WriteRun(sqlite, record);
  });
}

std::vector<TablePtr> BuiltinCatalog::Publish(const Transaction& transaction) {
  std::vector<TablePtr> tables;
  tables.reserve(transaction.versions_.size());
  const std::scoped_lock lock(memory_mutex_);
  for (const auto& [id, definition] : transaction.definitions_) {
    tables_.at(id).entry.definition = definition;
  }
  for (const Transaction::Rename& rename : transaction.renames_) {
    TableEntry& entry = tables_.at(rename.table_id).entry;
    ids_.erase(
        {std::exchange(entry.database, rename.database), std::exchange(entry.name, rename.name)});
  }
  for (const Transaction::Rename& rename : transaction.renames_) {
    ids_[{rename.database, rename.name}] = rename.table_id;
  }
  for (const Transaction::Version& version : transaction.versions_) {
    Current& current = tables_[version.table_id];
    if (version.base_location.empty()) {
      current.entry = {version.table_id, version.database, version.name, "", version.definition};
      ids_[{version.database, version.name}] = version.table_id;
    }
    current.entry.metadata_location = version.metadata->file_location;
    current.metadata = version.metadata;
    tables.push_back(Pin(current));
  }
  for (const int64_t id : transaction.drops_) {
    const TableEntry& entry = tables_.at(id).entry;
    ids_.erase({entry.database, entry.name});
    tables_.erase(id);
  }
  return tables;
}

std::vector<TablePtr> BuiltinCatalog::Commit(Transaction&& transaction,
                                             const std::stop_token& stop) {
  bool swaps = false;
  std::vector<std::string> written;
  std::unique_lock change(change_mutex_, std::defer_lock);
  try {
    for (Transaction::Version& version : transaction.versions_) {
      swaps = swaps || !version.base_location.empty();
      iceberg::WriteMetadata(*version.metadata);
      // The whole folder of a table that is never created is garbage.
      written.push_back(version.base_location.empty() ? Folder(version.table_id)
                                                      : version.metadata->file_location);
    }
    if (swaps) FaultPoint("catalog.before_commit", stop);
    ThrowIfStopped(stop);
    change.lock();
    Check(transaction);
  } catch (...) {
    for (const std::string& location : written) TryRemove(location);
    throw;
  }
  // If this fails the files stay: a commit whose sync failed could still surface after a crash.
  Persist(transaction);
  std::vector<TablePtr> tables = Publish(transaction);
  change.unlock();

  for (const auto& callback : transaction.callbacks_) callback();
  for (const int64_t id : transaction.drops_) {
    pins_->WhenReleased(id, [folder = Folder(id)] { TryRemove(folder); });
  }
  if (swaps) FaultPoint("catalog.after_commit", stop);
  return tables;
}

}  // namespace freshet::catalog
