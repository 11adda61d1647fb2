#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "catalog/run_rows.h"
#include "task/tally.h"

namespace freshet::catalog {
class Store;
}

namespace freshet::task {

// The bounded record of runs. What cannot be written, as on a full disk, is kept in memory and goes
// with the next write that succeeds. Not thread-safe.
class History {
 public:
  // Runs that an earlier process left unfinished become FAILED.
  History(catalog::Store& store, int limit);

  int64_t NextSequence() { return ++last_sequence_; }

  // Neither fails when the disk does.
  void Put(const catalog::RunRecord& record);
  void MarkTaskRemoved(const std::string& task_name);

  // For a record that may go with the next write, as that is about to come.
  void PutWithNext(const catalog::RunRecord& record);

  // By sequence number.
  std::map<int64_t, catalog::RunRecord> All(const catalog::RunChoice& choice = {}) const;

  // The task's newest run that passes the filter.
  std::optional<catalog::RunRecord> Latest(const std::string& task_name,
                                           catalog::RunFilter filter) const;

  // Any thread may read it.
  const Tally& tally() const { return tally_; }

 private:
  void Flush();

  catalog::Store& store_;
  const int limit_;
  int64_t last_sequence_ = 0;
  std::map<int64_t, catalog::RunRecord> unwritten_;
  std::vector<std::string> unwritten_removals_;
  bool is_failing_ = false;
  Tally tally_;
};

}  // namespace freshet::task
