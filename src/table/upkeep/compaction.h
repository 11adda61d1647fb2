#pragma once

#include <span>

#include "table/upkeep/compaction_plan.h"
#include "table/write/change.h"
#include "work/executor.h"

namespace freshet::table {

DeleteCounter CountDeletesWith(work::Executor& executor);

// Writes the files that the plan calls for: side by side, or if it `is_serial` one unit at a time,
// so that it takes no more than one worker's memory. Rows of an earlier partition spec move to the
// current one. A failure leaves no file behind.
Rewrite WriteCompaction(const iceberg::TableMetadata& table, std::span<const iceberg::Field> hidden,
                        std::span<const PartitionCompaction> plan, bool is_serial,
                        work::Executor& executor);

}  // namespace freshet::table
