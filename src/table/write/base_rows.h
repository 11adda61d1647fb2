#pragma once

#include <span>
#include <string>
#include <vector>

#include "table/slices.h"
#include "table/write/change.h"

namespace freshet::table {

// The stored rows that an upsert's decisions build on: see `base_id` in upsert_sql.h. Only the
// files that lose rows can have any, so those are listed anew, and have row ids of their own.
class BaseRows {
 public:
  // `stored` numbers the decisions' ids, and has the files of `removal`.
  BaseRows(std::span<const scan::Input> stored, const Removal& removal);

  std::span<const scan::Input> files() const { return files_; }

  // Narrows `rows`, which are of a batch of files(), to those that the decisions build on. Adds
  // their `base_id`, and the decision's `row_id` as `winner_id`.
  std::string Narrow(scan::Reader& reader, const scan::Batch& batch, const std::string& rows,
                     const std::string& decisions) const;

  // The same for what `select` gives of each of Executor::Batches(files()). It may run units.
  BatchSelect Narrowing(const BatchSelect& select, const Exchange& decisions,
                        work::Executor& executor) const;

 private:
  // What to add to the ids of a file's rows here to get those of the decisions.
  int64_t ShiftOf(int64_t file) const;
  Slice StoredIds(const scan::Batch& batch) const;

  std::vector<scan::Input> files_;
  std::vector<int64_t> places_;  // Of each among the stored files.
};

}  // namespace freshet::table
