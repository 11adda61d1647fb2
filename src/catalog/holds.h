#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "catalog/connection.h"
#include "catalog/transaction.h"

namespace freshet::catalog {

// The snapshot holds in memory, by holder and by table. Not thread-safe.
class Holds {
 public:
  explicit Holds(Connection& connection);

  void Replace(int64_t holder_id, const std::vector<SnapshotHold>& holds);
  std::vector<int64_t> SnapshotsOf(int64_t table_id) const;

 private:
  std::map<int64_t, std::vector<SnapshotHold>> by_holder_;
  std::multiset<SnapshotHold> all_;
};

// Replaces the holder's rows in the Store.
void WriteHolds(Connection& connection, int64_t holder_id, const std::vector<SnapshotHold>& holds);

}  // namespace freshet::catalog
