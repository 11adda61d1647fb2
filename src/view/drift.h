#pragma once

#include <map>
#include <string>

#include "view/planner.h"

namespace freshet::view {

// How the sources and the clock have moved since one position, and what that calls for.
struct Drift {
  std::map<Row, PartitionPlan> touched;  // The partitions that may have changed.
  // If not empty, the reason to recompute every partition, whatever `touched` has.
  std::string everything;
  bool has_unsound_copies = false;  // The saved manifests were of no use.
};

// `candidates` gives the partitions that may be at this position. Adds to the plan's `changes` and
// `skipped_compactions`, and needs its `files` and its head.
Drift FindDrift(const CompiledView& view, const PlanRequest& request, const Position& position,
                const std::function<table::PartitionSet()>& candidates, RefreshPlan& plan);

}  // namespace freshet::view
