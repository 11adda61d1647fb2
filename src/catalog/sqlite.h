#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "catalog/connection.h"

struct sqlite3;

namespace freshet::catalog {

// A connection to a SQLite file, whose path is its name.
class Sqlite final : public Connection {
 public:
  enum class Access { kReadOnly, kWrite, kCreate };

  // While another process has the file locked, a call waits up to a minute, or until `stop`.
  Sqlite(std::string path, Access access, std::stop_token stop = {});

  Cursor Query(std::string_view sql, Parameters parameters = {}) override;
  int64_t Execute(std::string_view sql, Parameters parameters = {}) override;
  void ExecuteScript(const std::string& statements) override;
  bool HasColumn(std::string_view table, std::string_view column) override;
  // The outcome is unknown only if the disk fails after the commit's last write.
  void Transact(const std::function<void()>& body) override;

 private:
  class Statement;

  static int WaitWhileBusy(void* connection, int attempts);
  void Commit();
  void Check(int status) const;

  std::stop_token stop_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

}  // namespace freshet::catalog
