#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include "catalog/jdbc_address.h"
#include "catalog/jdbc_rows.h"

namespace freshet::catalog {

class Postgres;

struct JdbcOptions {
  JdbcAddress address;
  std::string stored_name;  // The catalog's `catalog_name` in the database.
  bool creates_tables = false;
  bool creates_older_layout = false;
};

// Connects a JDBC catalog to its rows. A SQLite file is opened anew for each call, and a few
// connections to PostgreSQL are kept. Thread-safe.
class JdbcDatabase {
 public:
  using Work = std::function<void(JdbcRows&)>;

  explicit JdbcDatabase(JdbcOptions options);
  ~JdbcDatabase();

  void Read(const Work& read);
  // One transaction: see Connection::Transact. On PostgreSQL, what it has read can change under it.
  void Write(const std::stop_token& stop, const Work& write);

  const JdbcOptions& options() const { return options_; }
  bool IsSqlite() const { return !options_.address.path.empty(); }

 private:
  void CreateFileIfAsked() const;
  void WithPostgres(const std::function<void(Postgres&)>& use);

  const JdbcOptions options_;
  std::atomic<bool> has_postgres_tables_ = false;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Postgres>> idle_;
};

}  // namespace freshet::catalog
