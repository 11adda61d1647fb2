// BuiltinCatalog's commit. It reads the memory copy under `change_mutex_` alone, since changing
// that copy takes both mutexes.

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/fault.h"
#include "base/stop.h"
#include "catalog/actor.h"
#include "catalog/builtin_catalog.h"
#include "catalog/commit_fault.h"
#include "catalog/holds.h"
#include "catalog/lake_view.h"
#include "catalog/listeners.h"
#include "catalog/load_rows.h"
#include "catalog/names.h"
#include "catalog/pins.h"
#include "catalog/run_rows.h"
#include "catalog/store.h"
#include "storage/files.h"
#include "storage/sync_group.h"
#include "storage/waiting.h"

namespace freshet::catalog {
namespace {

using EventType = CommitEvent::Type;

CommitEvent EventOf(EventType type, const TableEntry& entry) {
  return {.type = type,
          .catalog = std::string(kDefaultCatalog),
          .database = entry.database,
          .name = entry.name,
          .id = entry.id,
          .kind = entry.kind};
}

void InsertEntry(Connection& connection, const TableEntry& entry) {
  connection.Execute("INSERT INTO tables VALUES (?, ?, ?, ?, ?, ?, ?)",
                     {entry.id, entry.database, entry.name, entry.metadata_location,
                      entry.definition, static_cast<int64_t>(entry.kind), entry.owner});
  connection.Execute("DELETE FROM unowned_folders WHERE id = ?", {entry.id});
}

void DeleteEntry(Connection& connection, int64_t id) {
  connection.Execute("DELETE FROM tables WHERE id = ?", {id});
  connection.Execute("INSERT INTO unowned_folders VALUES (?)", {id});
  WriteHolds(connection, id, {});
}

}  // namespace

void BuiltinCatalog::Check(const Transaction& transaction) {
  const auto require = [&](int64_t id, const std::string& name) -> const TableEntry& {
    const auto found = tables_.find(id);
    if (found == tables_.end()) Fail(ErrorKind::kConflict, "Table {} has been dropped", name);
    return found->second.entry;
  };
  for (const Transaction::Version& version : transaction.versions_) {
    const std::string name = Format("'{}.{}'", version.database, version.name);
    if (version.base_location.empty()) continue;
    const TableEntry& entry = require(version.table_id, name);
    if (entry.metadata_location == version.base_location) continue;
    if (entry.kind == TableKind::kStream) {
      Fail(ErrorKind::kConflict, "Another commit has consumed the stream {} first", name);
    }
    Fail(ErrorKind::kConflict, "Table {} was changed by another commit", name);
  }
  for (const auto& [id, definition] : transaction.definitions_) require(id, std::to_string(id));
  for (const int64_t id : transaction.drops_) require(id, std::to_string(id));
  for (const Transaction::Rename& rename : transaction.renames_) {
    require(rename.table_id, std::to_string(rename.table_id));
  }
  for (const auto& [id, holds] : transaction.holds_) {
    if (!std::ranges::contains(transaction.versions_, id, &Transaction::Version::table_id)) {
      require(id, std::to_string(id));
    }
  }
  CheckNames(transaction);
}

void BuiltinCatalog::CheckNames(const Transaction& transaction) {
  const auto gives_up_name = [&](int64_t id) {
    return std::ranges::contains(transaction.drops_, id) ||
           std::ranges::contains(transaction.renames_, id, &Transaction::Rename::table_id);
  };
  std::set<TableName> claimed;
  const auto claim = [&](const TableName& name, TableKind kind) {
    CheckNewName("table", name.name);
    if (kind != TableKind::kMaterializedView || !IsAnchorDatabase(name.database))
      RequireDatabase(name.database);
    const auto holder = ids_.find(name);
    if ((holder != ids_.end() && !gives_up_name(holder->second)) || !claimed.insert(name).second) {
      Fail(ErrorKind::kAlreadyExists, "Table '{}.{}' already exists", name.database, name.name);
    }
  };
  for (const Transaction::Rename& rename : transaction.renames_) {
    claim({rename.database, rename.name}, tables_.at(rename.table_id).entry.kind);
  }
  for (const Transaction::Version& version : transaction.versions_) {
    if (version.base_location.empty()) claim({version.database, version.name}, version.kind);
  }
  for (const Transaction::LogicalView& view : transaction.logical_views_) {
    claim({view.database, view.name}, TableKind::kLogicalView);
  }
}

void BuiltinCatalog::Persist(Transaction& transaction) {
  for (Transaction::LogicalView& view : transaction.logical_views_) view.id = NewEntryId();
  store_->Write([&](Connection& connection) {
    for (const auto& [id, holds] : transaction.holds_) WriteHolds(connection, id, holds);
    // Names must be unique after each statement, so all the old ones are given up first.
    for (const int64_t id : transaction.drops_) DeleteEntry(connection, id);
    for (const Transaction::Rename& rename : transaction.renames_) {
      connection.Execute("UPDATE tables SET database = '', name = CAST(id AS TEXT) WHERE id = ?",
                         {rename.table_id});
    }
    for (const Transaction::Rename& rename : transaction.renames_) {
      connection.Execute("UPDATE tables SET database = ?, name = ? WHERE id = ?",
                         {rename.database, rename.name, rename.table_id});
    }
    for (const Transaction::Version& version : transaction.versions_) {
      const std::string& file = version.metadata->file_location;
      if (version.base_location.empty()) {
        InsertEntry(connection, {version.table_id, version.database, version.name, file,
                                 version.definition, version.kind, CurrentActor().id});
      } else {
        connection.Execute("UPDATE tables SET metadata_location = ? WHERE id = ?",
                           {file, version.table_id});
      }
    }
    for (const Transaction::LogicalView& view : transaction.logical_views_) {
      InsertEntry(connection, {view.id, view.database, view.name, "", view.definition,
                               TableKind::kLogicalView, CurrentActor().id});
    }
    for (const auto& [id, definition] : transaction.definitions_) {
      connection.Execute("UPDATE tables SET definition = ? WHERE id = ?", {definition, id});
    }
    for (const RunRecord& record : transaction.runs_) WriteRun(connection, record);
    for (const LoadRecord& record : transaction.loads_) WriteLoad(connection, record);
  });
}

// Also adds the new entries. Those that are dropped only lose their names here.
void BuiltinCatalog::PublishNames(const Transaction& transaction,
                                  std::vector<CommitEvent>& events) {
  const auto unname = [&](int64_t id) {
    const TableEntry& entry = tables_.at(id).entry;
    ids_.erase({entry.database, entry.name});
  };
  const auto add = [&](const TableEntry& entry) {
    tables_[entry.id].entry = entry;
    ids_[{entry.database, entry.name}] = entry.id;
  };
  for (const int64_t id : transaction.drops_) {
    unname(id);
    events.push_back(EventOf(EventType::kDropped, tables_.at(id).entry));
  }
  for (const Transaction::Rename& rename : transaction.renames_) unname(rename.table_id);
  for (const Transaction::Rename& rename : transaction.renames_) {
    if (std::ranges::contains(transaction.drops_, rename.table_id)) continue;
    TableEntry entry = tables_.at(rename.table_id).entry;
    std::string old_database = std::exchange(entry.database, rename.database);
    std::string old_name = std::exchange(entry.name, rename.name);
    add(entry);
    CommitEvent& event = events.emplace_back(EventOf(EventType::kRenamed, entry));
    event.old_database = std::move(old_database);
    event.old_name = std::move(old_name);
  }
  for (const Transaction::Version& version : transaction.versions_) {
    if (!version.base_location.empty()) continue;
    add({version.table_id, version.database, version.name, "", version.definition, version.kind,
         CurrentActor().id});
  }
  for (const Transaction::LogicalView& view : transaction.logical_views_) {
    add({view.id, view.database, view.name, "", view.definition, TableKind::kLogicalView,
         CurrentActor().id});
    events.push_back(EventOf(EventType::kCreated, tables_.at(view.id).entry));
  }
}

std::vector<TablePtr> BuiltinCatalog::Publish(const Transaction& transaction,
                                              std::vector<CommitEvent>& events) {
  std::vector<TablePtr> tables;
  tables.reserve(transaction.versions_.size());
  const std::scoped_lock lock(memory_mutex_);
  PublishNames(transaction, events);
  for (const auto& [id, definition] : transaction.definitions_) {
    TableEntry& entry = tables_.at(id).entry;
    entry.definition = definition;
    events.push_back(EventOf(EventType::kRedefined, entry));
  }
  for (const Transaction::Version& version : transaction.versions_) {
    Current& current = tables_.at(version.table_id);
    current.entry.metadata_location = version.metadata->file_location;
    current.metadata = version.metadata;
    const bool is_new = version.base_location.empty();
    events.push_back(EventOf(is_new ? EventType::kCreated : EventType::kNewVersion, current.entry));
    events.back().table = tables.emplace_back(Pin(current));
  }
  for (const auto& [id, holds] : transaction.holds_) holds_->Replace(id, holds);
  for (const int64_t id : transaction.drops_) {
    holds_->Replace(id, {});
    tables_.erase(id);
  }
  return tables;
}

std::vector<TablePtr> BuiltinCatalog::Commit(Transaction&& transaction,
                                             const std::stop_token& stop) {
  bool swaps = false;
  std::vector<std::string> written, new_folders;
  std::unique_lock change(change_mutex_, std::defer_lock);
  try {
    for (Transaction::Version& version : transaction.versions_) {
      swaps = swaps || !version.base_location.empty();
      iceberg::WriteMetadata(*version.metadata);
      // The whole folder of a table that is never created is garbage.
      if (version.base_location.empty()) new_folders.push_back(Folder(version.table_id));
      written.push_back(version.metadata->file_location);
    }
    if (storage::SyncGroup* syncs = storage::SyncGroup::Current()) syncs->Await();
    if (swaps) FaultPoint("catalog.before_commit", stop);
    ThrowIfStopped(stop);
    change.lock();
    Check(transaction);
  } catch (...) {
    if (change) change.unlock();
    const storage::StopScope shield({});
    for (const std::string& location : written) storage::TryRemove(location);
    for (const std::string& folder : new_folders) storage::TryRemoveTree(folder);
    throw;
  }
  const storage::StopScope shield({});
  // If this fails the files stay: a commit whose sync failed could still surface after a crash.
  Persist(transaction);
  std::vector<CommitEvent> events;
  std::vector<TablePtr> tables = Publish(transaction, events);
  change.unlock();

  const storage::SyncScope direct(nullptr);
  for (const auto& callback : transaction.callbacks_) callback();
  for (const CommitEvent& event : events) Report(event);
  for (const int64_t id : transaction.drops_) {
    pins_->WhenReleased(id, [folder = Folder(id)] { storage::TryRemoveTree(folder); });
  }
  if (swaps) LostAnswerPoint("catalog.after_commit", stop);
  return tables;
}

TablePtr BuiltinCatalog::CommitTable(const Table& base, iceberg::TableMetadata next,
                                     const std::stop_token& stop) {
  Transaction transaction;
  transaction.SwapTable(base, std::move(next));
  return Commit(std::move(transaction), stop).front();
}

}  // namespace freshet::catalog
