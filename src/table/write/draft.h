#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "iceberg/snapshot_builder.h"
#include "table/write/change.h"
#include "table/write/ids.h"
#include "work/executor.h"

namespace freshet::table {

using MetadataPtr = std::shared_ptr<const iceberg::TableMetadata>;

// Changes applied in turn to one version of a table, which add up to a single new snapshot.
//
// A copy is a savepoint. When the last copy goes, so do the files that any of them wrote, unless
// Keep was called. The files of the changes themselves are the caller's until then.
class Draft {
 public:
  Draft(MetadataPtr base, IdCounters& ids);

  const MetadataPtr& base() const { return base_; }

  // A copy with these changes too. Throws kConflict if one of them no longer holds.
  Draft With(const std::vector<Change>& changes, work::Executor& executor) const;

  // The base with the changes, not yet written. The base itself if they come to nothing.
  const MetadataPtr& Version();

  // The same rows removed and the same files added, on a later version of the table. Throws
  // kConflict if that has changed any of those rows, or has added any of those keys.
  Draft Rebased(MetadataPtr latest, work::Executor& executor) const;

  // Keeps the files of Version(), which is or may be committed. If it is known to be, the changes'
  // files that it does not need, such as staged rows, go with the draft's own.
  void Keep(bool was_committed);

 private:
  class Leftovers;

  void Apply(const Change& change, work::Executor& executor);
  void Add(const Append& append);
  void Remove(const Removal& requested, work::Executor& executor);
  void Drop(const iceberg::DataFile& file);
  void DropUnusedDeletes(const std::vector<iceberg::ScanTask>& released,
                         const std::stop_token& stop);
  std::string Operation() const;

  MetadataPtr base_;
  IdCounters* ids_;
  std::shared_ptr<Leftovers> leftovers_;
  std::vector<Change> steps_;  // As applied: no Upsert, but what it came to.
  std::vector<std::string> callers_files_;
  iceberg::SnapshotChange net_;
  int64_t next_place_ = 0;              // Of a data file, as scan/stamps.h has it.
  MetadataPtr before_removal_;          // The version that the latest Removal was applied to.
  bool was_removal_stale_ = false;      // Whether that Removal was worked out against another.
  MetadataPtr version_;                 // Null when out of date.
  std::vector<std::string> manifests_;  // Those written for `version_`.
};

}  // namespace freshet::table
