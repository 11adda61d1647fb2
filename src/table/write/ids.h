#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "iceberg/metadata.h"

namespace freshet::table {

// The AUTO_INCREMENT counters. Thread-safe. An id is seen by others only once its row is committed,
// and that commit stores the counter, so none has to be reserved on disk beforehand.
class IdCounters {
 public:
  // Ids stay taken while any hold on their table lives. Then those that were not kept are free
  // again, so a write that fails leaves no gap.
  [[nodiscard]] std::shared_ptr<void> Hold(const iceberg::TableMetadata& table);

  // The first of `count` new ids, all above `highest_given` and every earlier id of the table.
  // Throws kOverflow if there are not that many left. REQUIRES: the caller has a hold.
  int64_t Take(const iceberg::TableMetadata& table, int64_t count, int64_t highest_given);

  // Brings the table's kNextIdProperty up to its counter, if it has one.
  void Store(iceberg::TableMetadata& table);

  // Says that this version is, or may be, committed.
  void Keep(const iceberg::TableMetadata& table);

 private:
  struct Counter {
    int64_t next = 1;
    int64_t kept = 1;  // What `next` falls back to.
    int holds = 0;
  };

  std::mutex mutex_;
  std::map<std::string, Counter> counters_;  // By table uuid.
};

}  // namespace freshet::table
