#pragma once

#include <optional>
#include <string>
#include <vector>

#include "view/locator.h"
#include "view/partitioning.h"
#include "view/position.h"

namespace freshet::view {

// What to do for one partition.
struct PartitionPlan {
  Row partition;
  std::optional<size_t> delta;  // Which of RefreshPlan::changes to apply. None to recompute.
  std::string reason;
  bool drops = false;  // Its rows are removed, and nothing is computed.

  const char* Strategy() const { return drops ? "drop" : delta ? "delta" : "recompute"; }
};

struct RefreshPlan {
  // The positions once nothing has been done yet: the head is the sources as they are now, and
  // every stale partition lags, whether or not this refresh is to bring it up to date.
  Positions positions;
  bool positions_moved = false;

  std::vector<PartitionPlan> work;  // Newest first.
  bool is_first_build = false;      // Some of the work has never been built.

  int64_t skipped_compactions = 0;

  std::vector<std::vector<LocatedFile>> changes;  // Since each position that deltas start from.
  std::vector<std::vector<LocatedFile>> current;  // For each scan, all that recomputing needs.
};

struct PlanRequest {
  PartitionFilter chosen;
  bool force = false;
  bool is_manual = false;
  int64_t now = 0;
  std::set<std::string> unreadable;  // Old source files that an earlier attempt failed on.
};

// Compares each position with the sources, and picks a strategy for each chosen partition that is
// stale. Opens a data file only if a source has changed and metadata cannot tell which partitions
// that touches. Saves the manifests that the new position needs.
RefreshPlan PlanRefresh(const CompiledView& view, const Positions& before,
                        const PlanRequest& request, work::Executor& executor, SourceReads& reads);

// The files that only retracting the change's old rows needs. The source may remove them at any
// time.
std::vector<iceberg::DataFilePtr> OldFiles(const iceberg::FileChange& change);

}  // namespace freshet::view
