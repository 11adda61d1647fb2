#pragma once

#include "table/exchange.h"
#include "view/compiled_view.h"

namespace freshet::view {

// The partitions of a view that share a position: those listed, or all the others.
struct PartitionScope {
  table::PartitionSet listed;
  bool is_complement = false;

  bool Contains(const Row& partition) const { return listed.contains(partition) != is_complement; }
};

// Runs the query as written over the position's snapshots, and keeps its rows in the scope, with
// the view's fields as WithDigests gives them. `view` is bound at the position's clock. Throws
// kMissingFile or kCorrupt if a file of those snapshots is gone.
void RunQueryAt(const CompiledView& view, const Position& position, const PartitionScope& scope,
                work::Executor& executor, table::Exchange& rows);

}  // namespace freshet::view
