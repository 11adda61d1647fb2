#include "catalog/store.h"

#include "base/error.h"

namespace freshet::catalog {
namespace {

constexpr int64_t kFormatVersion = 1;

constexpr const char* kSchema = R"(
  -- One row. The warehouse is kept in order to notice that the directory has moved.
  CREATE TABLE state (writer_epoch INTEGER NOT NULL, last_table_id INTEGER NOT NULL,
                      last_transaction_id INTEGER NOT NULL, warehouse TEXT NOT NULL);
  INSERT INTO state VALUES (0, 0, 0, '');

  CREATE TABLE databases (name TEXT PRIMARY KEY);

  CREATE TABLE tables (id INTEGER PRIMARY KEY, database TEXT NOT NULL, name TEXT NOT NULL,
                       metadata_location TEXT NOT NULL, definition TEXT NOT NULL,
                       kind INTEGER NOT NULL, UNIQUE (database, name));

  CREATE TABLE holds (holder_id INTEGER, table_id INTEGER, snapshot_id INTEGER,
                      PRIMARY KEY (holder_id, table_id, snapshot_id)) WITHOUT ROWID;

  -- Ids of tables that were dropped, or reserved and not yet created, and may still have a folder.
  CREATE TABLE unowned_folders (id INTEGER PRIMARY KEY);

  CREATE TABLE external_catalogs (name TEXT PRIMARY KEY, comment TEXT NOT NULL);
  CREATE TABLE catalog_properties (catalog TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL,
                                   PRIMARY KEY (catalog, key));

  CREATE TABLE global_settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);

  CREATE TABLE tasks (name TEXT PRIMARY KEY, definition TEXT NOT NULL);

  CREATE TABLE runs (sequence INTEGER PRIMARY KEY, query_id TEXT NOT NULL, task_name TEXT NOT NULL,
                     database TEXT NOT NULL, definition TEXT NOT NULL,
                     is_scheduled INTEGER NOT NULL, state TEXT NOT NULL,
                     create_time INTEGER NOT NULL, process_time INTEGER NOT NULL,
                     finish_time INTEGER NOT NULL, progress INTEGER NOT NULL,
                     error_code INTEGER NOT NULL, error_message TEXT NOT NULL,
                     extra_message TEXT NOT NULL, catalog TEXT NOT NULL,
                     is_task_removed INTEGER NOT NULL DEFAULT 0);
  CREATE INDEX runs_by_task ON runs (task_name);

  CREATE TABLE loads (transaction_id INTEGER PRIMARY KEY, database TEXT NOT NULL,
                      table_name TEXT NOT NULL, table_id INTEGER NOT NULL, label TEXT NOT NULL,
                      type TEXT NOT NULL, state TEXT NOT NULL, create_time INTEGER NOT NULL,
                      prepare_time INTEGER NOT NULL, finish_time INTEGER NOT NULL,
                      deadline INTEGER NOT NULL, total_rows INTEGER NOT NULL,
                      loaded_rows INTEGER NOT NULL, filtered_rows INTEGER NOT NULL,
                      unselected_rows INTEGER NOT NULL, bytes INTEGER NOT NULL,
                      error_message TEXT NOT NULL, tracking_url TEXT NOT NULL,
                      payload TEXT NOT NULL);
  CREATE INDEX loads_by_label ON loads (database, label);
  CREATE INDEX loads_by_state ON loads (state, finish_time);
)";

}  // namespace

Store::Store(const std::string& path) : sqlite_(path, Sqlite::Access::kCreate) {
  const int64_t version = sqlite_.QueryInteger("PRAGMA user_version");
  if (version > kFormatVersion) {
    Fail(ErrorKind::kUnsupported,
         "{} has format version {}, written by a newer Freshet. This one reads up to version {}",
         path, version, kFormatVersion);
  }
  if (version == 0 && sqlite_.QueryInteger("SELECT count(*) FROM sqlite_master") > 0) {
    Fail(ErrorKind::kInvalid,
         "{} was not written by Freshet. Give Freshet a data directory of its own", path);
  }
  sqlite_.ExecuteScript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL");
  sqlite_.Transact([&] {
    if (version == 0) {
      sqlite_.ExecuteScript(kSchema);
      sqlite_.Execute(Format("PRAGMA user_version = {}", kFormatVersion));
    }
    sqlite_.Execute("UPDATE state SET writer_epoch = writer_epoch + 1");
    epoch_ = sqlite_.QueryInteger("SELECT writer_epoch FROM state");
  });
}

void Store::Read(const std::function<void(Sqlite&)>& read) {
  const std::scoped_lock lock(mutex_);
  read(sqlite_);
}

void Store::Write(const std::function<void(Sqlite&)>& write) {
  const std::scoped_lock lock(mutex_);
  try {
    sqlite_.Transact([&] {
      if (sqlite_.QueryInteger("SELECT writer_epoch FROM state") != epoch_) {
        Fail(ErrorKind::kConflict,
             "Another process has taken over {}, so this one may not change it", sqlite_.path());
      }
      write(sqlite_);
      // A transaction that changed no page would leave the doubtful one in the log.
      if (is_in_doubt_) sqlite_.Execute(Format("PRAGMA user_version = {}", kFormatVersion));
    });
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kOutcomeUnknown) is_in_doubt_ = true;
    throw;
  }
  is_in_doubt_ = false;
}

std::map<std::string, std::string> Store::GlobalSettings() {
  std::map<std::string, std::string> settings;
  Read([&](Sqlite& sqlite) {
    for (auto row = sqlite.Query("SELECT name, value FROM global_settings"); row.Next();) {
      settings.emplace(row.Text(0), row.Text(1));
    }
  });
  return settings;
}

void Store::PutGlobalSetting(const std::string& name, const std::string& value) {
  Write([&](Sqlite& sqlite) {
    sqlite.Execute("REPLACE INTO global_settings VALUES (?, ?)", {name, value});
  });
}

}  // namespace freshet::catalog
