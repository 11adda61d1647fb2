#include "catalog/jdbc_database.h"

#include <utility>

#include "catalog/postgres/postgres.h"
#include "catalog/sqlite.h"
#include "storage/fence.h"
#include "storage/files.h"

namespace freshet::catalog {
namespace {

constexpr size_t kMostIdleConnections = 4;
constexpr Postgres::Timeouts kTimeouts = {.answer = std::chrono::seconds(40),
                                          .outage = std::chrono::seconds(5)};

}  // namespace

JdbcDatabase::JdbcDatabase(JdbcOptions options) : options_(std::move(options)) {}

JdbcDatabase::~JdbcDatabase() = default;

void JdbcDatabase::Read(const Work& read) {
  const auto run = [&](Connection& connection) {
    JdbcRows rows(connection, options_.stored_name);
    read(rows);
  };
  if (!IsSqlite()) {
    WithPostgres(run);
    return;
  }
  CreateFileIfAsked();
  Sqlite sqlite(options_.address.path, Sqlite::Access::kReadOnly);
  sqlite.Execute("BEGIN");
  run(sqlite);
}

void JdbcDatabase::Write(const std::stop_token& stop, const Work& write) {
  const auto run = [&](Connection& connection) {
    connection.Transact([&] {
      JdbcRows rows(connection, options_.stored_name);
      write(rows);
      storage::CheckFence();  // Last, as a lock may have taken long.
    });
  };
  if (!IsSqlite()) {
    WithPostgres(run);
    return;
  }
  CreateFileIfAsked();
  Sqlite sqlite(options_.address.path, Sqlite::Access::kWrite, stop);
  // With less, a power cut could bring back the rollback journal of a finished commit.
  sqlite.Execute("PRAGMA synchronous = EXTRA");
  run(sqlite);
}

void JdbcDatabase::CreateFileIfAsked() const {
  if (!options_.creates_tables) return;
  const std::string& path = options_.address.path;
  storage::CreateFolder(path.substr(0, path.rfind('/') + 1));
  Sqlite sqlite(path, Sqlite::Access::kCreate);
  if (JdbcRows::HasAllTables(sqlite)) return;
  sqlite.Transact([&] { JdbcRows::CreateTables(sqlite, options_.creates_older_layout); });
}

void JdbcDatabase::WithPostgres(const std::function<void(Postgres&)>& use) {
  std::unique_ptr<Postgres> postgres;
  if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
    postgres = std::move(idle_.back());
    idle_.pop_back();
  }
  if (!postgres) postgres = std::make_unique<Postgres>(options_.address.postgres, kTimeouts);
  const auto keep = [&] {
    const std::scoped_lock lock(mutex_);
    if (idle_.size() < kMostIdleConnections) idle_.push_back(std::move(postgres));
  };
  try {
    if (options_.creates_tables && !has_postgres_tables_ && !JdbcRows::HasAllTables(*postgres)) {
      postgres->Transact([&] {
        postgres->LockSchema();
        JdbcRows::CreateTables(*postgres, options_.creates_older_layout);
      });
    }
    has_postgres_tables_ = true;
    use(*postgres);
  } catch (...) {
    keep();  // An unknown name is common, and leaves the connection sound.
    throw;
  }
  keep();
}

}  // namespace freshet::catalog
