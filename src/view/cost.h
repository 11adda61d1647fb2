#pragma once

#include <cstdint>
#include <map>

#include "view/source_files.h"

namespace freshet::view {

// What each way of refreshing a partition is expected to cost, in rows read.
struct Costs {
  int64_t delta = 0, recompute = 0;
};

// From metadata alone. Recomputing reads the live files of every scan. A delta reads the files that
// changed, removed ones too, and for a change to some share of one table twice that share of the
// others: once to find its partners, and once more to net and merge what they make.
std::map<Row, Costs> EstimateCosts(const CompiledView& view, SourceFiles& files,
                                   const SourceChanges& changes,
                                   const table::PartitionSet& partitions);

}  // namespace freshet::view
