#pragma once

#include <vector>

#include "iceberg/snapshot_builder.h"
#include "table/sink.h"
#include "view/planner.h"

namespace freshet::table {
class Tables;
}

// A refresh commits in one or more steps, each of which brings some partitions up to date.
namespace freshet::view {

using Step = std::vector<const PartitionPlan*>;

// One step, except for a first build and under `partition_refresh_number`. Newest first. On a
// cluster, the steps of a first build are large enough to occupy it.
std::vector<Step> MakeSteps(const CompiledView& view, const RefreshPlan& plan,
                            const work::Executor& executor);

// Writes the step's files, advances the plan's side tables, and gives the change to commit.
// `stored` has the view's files in the step's partitions, and may have others.
iceberg::SnapshotChange RunStep(const CompiledView& view, RefreshPlan& plan, const Step& step,
                                const table::PartitionedFiles& stored, const table::Sink& sink,
                                table::Tables& tables, work::Executor& executor, Report& report);

}  // namespace freshet::view
