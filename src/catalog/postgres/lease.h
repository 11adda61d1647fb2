#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "catalog/home.h"
#include "catalog/postgres/postgres.h"

namespace freshet::catalog {

// Decides when a standby takes over. The holder counts up in one row. A standby that has watched
// the count stand still for the holder's whole term takes the row, so no two clocks are compared,
// and an outage of PostgreSQL deposes nobody. Commits do not rely on any of this: they check the
// epoch. While the lease lasts, it keeps storage/fence.h open.
class Lease {
 public:
  static void CreateTable(Connection& connection);

  Lease(const PostgresAddress& address, const Home& home);
  // Lets a standby take over at once.
  ~Lease();

  // Waits as Home says. `begin_epoch` runs in the transaction that takes the lease.
  void Acquire(Postgres& connection, const std::function<int64_t()>& begin_epoch);

  // Renews it from now on, in a thread that also calls `on_renewal`, which must not throw.
  void Keep(std::function<void()> on_renewal);

  // Gives up for good, and tells the home's listener. Thread-safe, as the next is.
  void Forfeit(const std::string& reason);
  // Throws kUnavailable, with the reason, once it is forfeited.
  void Check() const;

 private:
  struct Sighting;

  // Nothing during an outage.
  std::optional<Sighting> Look();
  bool TryTake(Postgres& connection, const Sighting& seen,
               const std::function<int64_t()>& begin_epoch);
  void Renew();
  void RenewUntil(const std::stop_token& stop, const std::function<void()>& on_renewal);

  const Home home_;
  const std::chrono::milliseconds term_;
  const std::string holder_;
  const std::string holder_lock_;
  Postgres own_connection_;  // So that no commit delays a renewal.
  int64_t epoch_ = 0;        // Until acquired.

  mutable std::mutex mutex_;
  std::string forfeit_reason_;

  std::jthread renewer_;
};

// What a process that has been replaced is told.
std::string TakenOverMessage(const Connection& connection);

}  // namespace freshet::catalog
