#pragma once

#include <optional>

#include "iceberg/snapshot_builder.h"
#include "table/partitions.h"
#include "table/sink.h"
#include "work/executor.h"

namespace freshet::table {

// Rewrites files in those of the given partitions where deletes or small files have piled up.
// Gives the change to commit, which leaves the rows as they are, or nothing if none needs it.
// REQUIRES: no other writer commits to the sink's table before this change does.
std::optional<iceberg::SnapshotChange> Compact(const Sink& sink, const PartitionedFiles& partitions,
                                               work::Executor& executor);

}  // namespace freshet::table
