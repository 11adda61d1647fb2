#include "catalog/sqlite.h"

#include <sqlite3.h>

#include <cerrno>
#include <utility>

#include "base/error.h"

namespace freshet::catalog {
namespace {

constexpr int kBusyTimeoutMillis = 10'000;

}  // namespace

Sqlite::Cursor::Cursor(const Sqlite& connection, sqlite3_stmt* statement)
    : connection_(connection), statement_(statement, sqlite3_finalize) {}

bool Sqlite::Cursor::Next() {
  const int status = sqlite3_step(statement_.get());
  if (status == SQLITE_ROW) return true;
  if (status != SQLITE_DONE) connection_.Check(status);
  return false;
}

int64_t Sqlite::Cursor::Integer(int column) const {
  return sqlite3_column_int64(statement_.get(), column);
}

std::string Sqlite::Cursor::Text(int column) const {
  const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement_.get(), column));
  if (text == nullptr) return "";
  return {text, static_cast<size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

Sqlite::Sqlite(std::string path, Access access)
    : path_(std::move(path)), handle_(nullptr, sqlite3_close) {
  const int flags = access == Access::kReadOnly ? SQLITE_OPEN_READONLY
                                                : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
  sqlite3* handle = nullptr;
  const int status = sqlite3_open_v2(path_.c_str(), &handle, flags, nullptr);
  handle_.reset(handle);
  Check(status);
  Check(sqlite3_busy_timeout(handle, kBusyTimeoutMillis));
}

Sqlite::Cursor Sqlite::Query(std::string_view sql, Parameters parameters) {
  sqlite3_stmt* statement = nullptr;
  Check(sqlite3_prepare_v2(handle_.get(), sql.data(), static_cast<int>(sql.size()), &statement,
                           nullptr));
  Cursor cursor(*this, statement);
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

int64_t Sqlite::QueryInteger(std::string_view sql, Parameters parameters) {
  Cursor cursor = Query(sql, parameters);
  return cursor.Next() ? cursor.Integer(0) : 0;
}

void Sqlite::Execute(std::string_view sql, Parameters parameters) { Query(sql, parameters).Next(); }

void Sqlite::ExecuteScript(const char* statements) {
  Check(sqlite3_exec(handle_.get(), statements, nullptr, nullptr, nullptr));
}

void Sqlite::Rollback() noexcept {
  // After some errors SQLite has rolled back by itself.
  if (sqlite3_get_autocommit(handle_.get()) == 0) {
    sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
  }
}

void Sqlite::Check(int status) const {
  if (status == SQLITE_OK) return;
  const std::string action = Format("use the catalog file {}", path_);
  const int cause = status == SQLITE_FULL ? ENOSPC : sqlite3_system_errno(handle_.get());
  const bool is_system =
      status == SQLITE_FULL || status == SQLITE_IOERR || status == SQLITE_CANTOPEN;
  if (is_system && cause != 0) FailSystemCall(cause, action);
  const bool is_damaged = status == SQLITE_CORRUPT || status == SQLITE_NOTADB;
  Fail(is_damaged ? ErrorKind::kCorrupt : ErrorKind::kIo, "Cannot {}: {}", action,
       sqlite3_errmsg(handle_.get()));
}

}  // namespace freshet::catalog
