#pragma once

#include <string>

#include "view/compiled_view.h"
#include "work/executor.h"

// Tells a compaction of a lake view from a change to its rows, by the rows themselves. The history
// cannot: it may have expired, and its labels are only claims.
//
// Each row stores a hash of its columns and state, and the ledger has their count and sum for each
// partition. A partition whose files another has changed is as Freshet left it if the rows of its
// new files match their hashes, and all its rows match the ledger.
namespace freshet::view {

// Whether nobody else has changed the view's files since these positions were committed. True of
// any view of the built-in catalog.
bool IsAudited(const iceberg::TableMetadata& view, const Positions& positions);

// Marks for a rebuild the partitions whose rows others have changed. Says what it found, or gives
// "" if there was nothing to look at. After that the positions hold for the view's current files.
std::string Audit(const CompiledView& view, Positions& positions, work::Executor& executor,
                  bool may_spread);

// Brings the checksums from the version `base` to `next`. It reads only the hashes of the rows that
// were added or deleted. `replaced` lost all their files; the empty tuple stands for all
// partitions.
void Tally(const CompiledView& view, const iceberg::TableMetadata& base,
           const iceberg::TableMetadata& next, const table::PartitionSet& replaced, Ledger& ledger,
           work::Executor& executor);

}  // namespace freshet::view
