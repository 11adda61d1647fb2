#include "catalog/holds.h"

namespace freshet::catalog {

Holds::Holds(Connection& connection) {
  for (auto row = connection.Query("SELECT holder_id, table_id, snapshot_id FROM holds");
       row.Next();) {
    all_.insert(by_holder_[row.Integer(0)].emplace_back(row.Integer(1), row.Integer(2)));
  }
}

void Holds::Replace(int64_t holder_id, const std::vector<SnapshotHold>& holds) {
  if (const auto old = by_holder_.extract(holder_id)) {
    for (const SnapshotHold& hold : old.mapped()) all_.erase(all_.find(hold));
  }
  if (holds.empty()) return;
  by_holder_[holder_id] = holds;
  all_.insert(holds.begin(), holds.end());
}

std::vector<int64_t> Holds::SnapshotsOf(int64_t table_id) const {
  std::vector<int64_t> snapshots;
  for (auto hold = all_.lower_bound({table_id, INT64_MIN});
       hold != all_.end() && hold->table_id == table_id; hold = all_.upper_bound(*hold)) {
    snapshots.push_back(hold->snapshot_id);
  }
  return snapshots;
}

void WriteHolds(Connection& connection, int64_t holder_id, const std::vector<SnapshotHold>& holds) {
  connection.Execute("DELETE FROM holds WHERE holder_id = ?", {holder_id});
  for (const SnapshotHold& hold : holds) {
    connection.Execute("INSERT INTO holds VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
                       {holder_id, hold.table_id, hold.snapshot_id});
  }
}

}  // namespace freshet::catalog
