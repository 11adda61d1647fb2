#include "catalog/sqlite.h"

#include <sqlite3.h>

#include <cerrno>
#include <chrono>
#include <thread>
#include <utility>

#include "base/error.h"
#include "base/stop.h"

namespace freshet::catalog {
namespace {

// SQLite's own pauses grow, so that a busy rival would keep winning the lock.
constexpr std::chrono::milliseconds kBusyPause(2);
constexpr std::chrono::minutes kBusyPatience(1);

}  // namespace

class Sqlite::Statement final : public Rows {
 public:
  Statement(const Sqlite& connection, sqlite3_stmt* statement)
      : connection_(connection), statement_(statement, sqlite3_finalize) {}

  bool Next() override {
    const int status = sqlite3_step(statement_.get());
    if (status == SQLITE_ROW) return true;
    if (status != SQLITE_DONE) connection_.Check(status);
    return false;
  }

  int64_t Integer(int column) const override {
    return sqlite3_column_int64(statement_.get(), column);
  }

  std::string Text(int column) const override {
    const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement_.get(), column));
    if (text == nullptr) return "";
    return {text, static_cast<size_t>(sqlite3_column_bytes(statement_.get(), column))};
  }

 private:
  const Sqlite& connection_;
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
};

Sqlite::Sqlite(std::string path, Access access, std::stop_token stop)
    : Connection(std::move(path)), stop_(std::move(stop)), handle_(nullptr, sqlite3_close) {
  int flags = access == Access::kReadOnly ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE;
  if (access == Access::kCreate) flags |= SQLITE_OPEN_CREATE;
  sqlite3* handle = nullptr;
  const int status = sqlite3_open_v2(name().c_str(), &handle, flags, nullptr);
  handle_.reset(handle);
  Check(status);
  Check(sqlite3_busy_handler(handle, WaitWhileBusy, this));
}

int Sqlite::WaitWhileBusy(void* connection, int attempts) {
  if (static_cast<Sqlite*>(connection)->stop_.stop_requested()) return 0;
  std::this_thread::sleep_for(kBusyPause);
  return attempts * kBusyPause < kBusyPatience ? 1 : 0;
}

Sqlite::Cursor Sqlite::Query(std::string_view sql, Parameters parameters) {
  sqlite3_stmt* statement = nullptr;
  Check(sqlite3_prepare_v2(handle_.get(), sql.data(), static_cast<int>(sql.size()), &statement,
                           nullptr));
  Cursor cursor(std::make_unique<Statement>(*this, statement));
  int index = 0;
  for (const auto& parameter : parameters) {
    ++index;
    if (const auto* text = std::get_if<std::string_view>(&parameter)) {
      // A null pointer would bind NULL.
      Check(sqlite3_bind_text64(statement, index, text->empty() ? "" : text->data(), text->size(),
                                SQLITE_TRANSIENT, SQLITE_UTF8));
    } else {
      Check(sqlite3_bind_int64(statement, index, std::get<int64_t>(parameter)));
    }
  }
  return cursor;
}

int64_t Sqlite::Execute(std::string_view sql, Parameters parameters) {
  Query(sql, parameters).Next();
  return sqlite3_changes64(handle_.get());
}

void Sqlite::ExecuteScript(const std::string& statements) {
  Check(sqlite3_exec(handle_.get(), statements.c_str(), nullptr, nullptr, nullptr));
}

bool Sqlite::HasColumn(std::string_view table, std::string_view column) {
  return QueryInteger("SELECT count(*) FROM pragma_table_info(?) WHERE lower(name) = ?",
                      {table, column}) > 0;
}

void Sqlite::Transact(const std::function<void()>& body) {
  try {
    Execute("BEGIN IMMEDIATE");
    body();
    Commit();
  } catch (...) {
    // After some errors SQLite has rolled back by itself.
    if (sqlite3_get_autocommit(handle_.get()) == 0) {
      sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    }
    throw;
  }
}

void Sqlite::Commit() {
  const int status = sqlite3_exec(handle_.get(), "COMMIT", nullptr, nullptr, nullptr);
  // A failed write leaves the commit's last record unwritten. Syncing and unlocking come after it.
  if (status == SQLITE_IOERR && sqlite3_extended_errcode(handle_.get()) != SQLITE_IOERR_WRITE) {
    Fail(ErrorKind::kOutcomeUnknown, "It is not known whether the commit to {} took effect: {}",
         name(), sqlite3_errmsg(handle_.get()));
  }
  Check(status);
}

void Sqlite::Check(int status) const {
  if (status == SQLITE_OK) return;
  if (status == SQLITE_BUSY) ThrowIfStopped(stop_);
  const std::string action = Format("use the catalog file {}", name());
  const int cause = status == SQLITE_FULL ? ENOSPC : sqlite3_system_errno(handle_.get());
  const bool is_system =
      status == SQLITE_FULL || status == SQLITE_IOERR || status == SQLITE_CANTOPEN;
  if (is_system && cause != 0) FailSystemCall(cause, action);
  const bool is_damaged = status == SQLITE_CORRUPT || status == SQLITE_NOTADB;
  Fail(is_damaged ? ErrorKind::kCorrupt : ErrorKind::kIo, "Cannot {}: {}", action,
       sqlite3_errmsg(handle_.get()));
}

}  // namespace freshet::catalog
