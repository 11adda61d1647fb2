#pragma once

#include "table/partitions.h"
#include "view/compiled_view.h"
#include "work/executor.h"

// Which of a view's partitions its retention properties keep.
namespace freshet::view {

// Throws if the view's PartitionOptions do not fit its partitioning.
void CheckPartitionOptions(const CompiledView& view);

// Those of `partitions` that the view is not to keep at the time `now`.
table::PartitionSet FindRetired(const CompiledView& view, const table::PartitionSet& partitions,
                                int64_t now, work::Executor& executor);

}  // namespace freshet::view
