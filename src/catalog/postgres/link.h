#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "catalog/connection.h"
#include "catalog/postgres/address.h"

struct pg_conn;
struct pg_result;

namespace freshet::catalog {

using PostgresResult = std::unique_ptr<pg_result, void (*)(pg_result*)>;

// One session with a PostgreSQL server, which never waits for ever. After kUnavailable it is of no
// more use, but a new one may succeed.
class PostgresLink {
 public:
  // Throws kDenied, kUnavailable, or kIo if TLS cannot be had as asked.
  PostgresLink(const PostgresAddress& address, std::chrono::milliseconds answer_timeout);

  // Without parameters, `sql` may be several statements, of which the last gives the result. Throws
  // kAlreadyExists if a key is taken. Waiting ends with kCancelled as storage/waiting.h says.
  PostgresResult Run(std::string_view sql, Connection::Parameters parameters = {});

  // Whether it is connected, and the last statement has been answered.
  bool IsUsable() const;

 private:
  void Send(std::string_view sql, Connection::Parameters parameters);
  void AwaitAnswer(std::chrono::steady_clock::time_point start);
  [[noreturn]] void FailStatement(const pg_result& result) const;
  [[noreturn]] void FailBroken() const;

  const std::string name_;
  const std::chrono::milliseconds answer_timeout_;
  std::unique_ptr<pg_conn, void (*)(pg_conn*)> handle_;
};

}  // namespace freshet::catalog
