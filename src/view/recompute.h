#pragma once

#include <vector>

#include "table/sink.h"
#include "view/planner.h"

namespace freshet::view {

class KeyEncoder;

// The view's query as written, but with the choice among tied rows that its delta plan makes. It
// has the same Scans.
plan::NodePtr QueryToRecompute(const CompiledView& view);

// Gives ids to the keys that dict_encode will meet in RecomputeQuery for these partitions.
void EncodeKeys(const CompiledView& view, const RefreshPlan& plan,
                const table::PartitionSet& partitions, KeyEncoder& encoder,
                work::Executor& executor);

// Runs the view's query as written, for a query that has no delta plan, and gives the files that
// hold these partitions' rows. `share` is of the executor's progress.
//
// Work that runs out of memory is split by partitions, then by a hash of the group or window key.
// On a cluster, partitions that are too large for one unit are computed by table::Spread.
std::vector<iceberg::DataFile> RecomputeQuery(const CompiledView& view, const RefreshPlan& plan,
                                              const table::PartitionSet& partitions,
                                              const table::Sink& sink, work::Executor& executor,
                                              double share);

}  // namespace freshet::view
