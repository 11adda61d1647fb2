#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "view/cost.h"
#include "view/partitioning.h"
#include "view/position.h"
#include "view/side_tables.h"
#include "view/source_files.h"

namespace freshet::view {

// What to do for one partition.
struct PartitionPlan {
  Row partition;
  std::optional<size_t> delta;  // Which of RefreshPlan::changes to apply. None to recompute.
  std::string reason;
  bool drops = false;  // Its rows are removed, and nothing is computed.
  // Where there was a choice to make, and in a dry run wherever a delta is possible.
  std::optional<Costs> costs;

  const char* Strategy() const { return drops ? "drop" : delta ? "delta" : "recompute"; }
};

struct RefreshPlan {
  Position start;  // The head as the refresh found it.
  // The positions once nothing has been done yet: the head is the sources as they are now, and
  // every stale partition lags, whether or not this refresh is to bring it up to date.
  Positions positions;
  bool positions_moved = false;

  std::vector<PartitionPlan> work;  // Newest first.
  bool is_first_build = false;      // Some of the work has never been built.
  std::string note;                 // Why there is no work, or more than was asked for.

  std::string audit;  // What others have done to a lake view's table, if anything.

  int64_t skipped_compactions = 0;

  std::vector<SourceChanges> changes;             // Since each position that deltas start from.
  std::vector<std::vector<LocatedFile>> current;  // For each scan, all that recomputing needs.
  std::shared_ptr<SourceFiles> files;             // For what only running a delta shows it to need.

  SideTables side_tables;  // They advance as the refresh runs.
};

// What earlier attempts at one refresh have failed on.
struct Setbacks {
  std::set<std::string> unreadable;  // Old source files.
  bool has_lost_state = false;
  bool was_overtaken = false;  // By another writer of a lake view.
  std::string delta_error;     // If not empty, everything is recomputed.

  bool operator==(const Setbacks&) const = default;
};

struct PlanRequest {
  RefreshRequest refresh;
  Setbacks setbacks;
  bool is_dry_run = false;  // No file is written.
};

bool ForcesAll(const RefreshRequest& request);

// Compares each position with the sources, and picks a strategy for each chosen partition that is
// stale. Opens a data file only if a source has changed and metadata cannot tell which partitions
// that touches. Saves the manifests that the new position needs. All arguments but the request must
// outlive the plan.
RefreshPlan PlanRefresh(const CompiledView& view, const PlanRequest& request,
                        work::Executor& executor, SourceReads& reads);

// The files that only retracting the change's old rows needs. The source may remove them at any
// time.
std::vector<iceberg::DataFilePtr> OldFiles(const iceberg::FileChange& change);

}  // namespace freshet::view
