#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "catalog/connection.h"
#include "catalog/postgres/address.h"
#include "catalog/postgres/link.h"

namespace freshet::catalog {

// A connection to PostgreSQL that is made when needed, and made again when lost. It then repeats
// the transaction, or the statement if there is none, which must therefore be safe to repeat. It
// keeps nothing in its session, so a pooler may lie between.
class Postgres final : public Connection {
 public:
  struct Timeouts {
    std::chrono::milliseconds answer{30'000};
    // An outage is waited out for this long. Later in it, each call only tries twice.
    std::chrono::milliseconds outage{0};
    // The server ends a transaction that is silent for this long, and so frees its locks.
    std::chrono::milliseconds silence{30'000};
  };

  Postgres(PostgresAddress address, Timeouts timeouts);

  Cursor Query(std::string_view sql, Parameters parameters = {}) override;
  int64_t Execute(std::string_view sql, Parameters parameters = {}) override;
  void ExecuteScript(const std::string& statements) override;
  bool HasColumn(std::string_view table, std::string_view column) override;
  // At the level READ COMMITTED. The outcome is unknown if COMMIT gets no answer.
  void Transact(const std::function<void()>& body) override;

  // Keeps the others that call it waiting until this transaction ends. Even with IF NOT EXISTS, two
  // sessions cannot create a table at once.
  void LockSchema();

 private:
  PostgresResult Run(std::string_view sql, Parameters parameters);
  void Retry(const std::function<void()>& attempt);
  void Commit();
  void RollBack();

  const PostgresAddress address_;
  const Timeouts timeouts_;
  std::optional<PostgresLink> link_;
  bool is_in_transaction_ = false;
  std::optional<std::chrono::steady_clock::time_point> outage_start_;
};

}  // namespace freshet::catalog
