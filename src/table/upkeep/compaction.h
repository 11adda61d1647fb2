#pragma once

#include <span>

#include "table/upkeep/compaction_plan.h"
#include "table/write/change.h"
#include "work/executor.h"

namespace freshet::table {

DeleteCounter CountDeletesWith(work::Executor& executor);

// Writes the files that the plan calls for: one unit at a time, so that it takes no more than one
// worker's memory, or side by side if the job is spread. Rows of an earlier partition spec move to
// the current one. A failure leaves no file behind.
Rewrite WriteCompaction(const iceberg::TableMetadata& table, std::span<const iceberg::Field> hidden,
                        std::span<const PartitionCompaction> plan, work::Executor& executor);

}  // namespace freshet::table
