#pragma once

#include <span>
#include <vector>

#include "table/index/lookup.h"
#include "table/keyed_merge.h"

// The keyed merge for groups whose whole state is BIGINT counters, as that of counts, and of sums
// and averages of integers. Their narrow rows are *tallies* of a fixed size under a key that is a
// hash already, so they need no general aggregate, sort or join (see scan/records/):
//
//   1. tally    each batch of the change  ->  tallies, in buckets by fingerprint
//   2. find     the stored rows that pass a filter of those fingerprints  ->  the same
//   3. add up   each bucket  ->  new counters and the old row, in buckets by batch
//   4. write    each batch that has such a row again, finding its counters by position,
//               and beside that the deletes of the old rows
namespace freshet::table {

// Each unit reads small blocks from all files of the step before. So a spread job must have few
// batches, and a shared disk.
bool CanTally(const MergeSpec& spec, size_t batches, const work::Executor& executor);

// As KeyedMerge. Throws kOverflow if a counter does not fit a BIGINT, stored or not.
std::vector<iceberg::DataFile> TallyMerge(const MergeSpec& spec,
                                          std::span<const scan::Input> change,
                                          const StoredState& stored, const Sink& sink,
                                          work::Executor& executor, double share);

}  // namespace freshet::table
