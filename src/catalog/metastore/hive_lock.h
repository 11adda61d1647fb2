#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "catalog/metastore/hive_client.h"
#include "catalog/metastore/metastore.h"

namespace freshet::catalog::metastore {

// The user that a metastore is told owns a lock or a table.
inline constexpr const char* kHiveUser = "freshet";

// The exclusive lock that Iceberg's writers take on a table of a Hive Metastore. It is held only
// for a few calls, so Renew is all the heartbeat that it needs.
class HiveLock final : public Metastore::Lock {
 public:
  struct Patience {
    std::chrono::milliseconds for_lock;
    // Many metastores never expire a lock. So that of a Freshet which has been silent for this
    // long, and so has died, is released by whoever waits for it.
    std::chrono::milliseconds for_heartbeat;
  };

  // Waits for the lock. Throws kUnavailable, naming its holder, or kCancelled.
  HiveLock(HiveClient& client, std::string database, std::string table, Patience patience);
  HiveLock(const HiveLock&) = delete;
  HiveLock& operator=(const HiveLock&) = delete;
  ~HiveLock() override { Release(); }

  void Renew() override;

 private:
  void Acquire(Patience patience);
  // Gives the lock's state.
  int64_t Request();
  // Gives who else holds the table.
  std::string ReleaseAbandoned(std::chrono::milliseconds longest_silence);
  thrift::Value LocksOfTable();
  void Unlock(int64_t id);
  void Release() noexcept;

  HiveClient& client_;
  const std::string database_, table_;
  const std::string agent_;  // Finds the lock again if the answer with its id is lost.
  std::optional<int64_t> id_;
  bool may_have_strays_ = false;
};

}  // namespace freshet::catalog::metastore
