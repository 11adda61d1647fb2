#pragma once

#include <optional>

#include "plan/rewrite/builder.h"

namespace freshet::plan {

// Whether the call's value over all rows follows from a little state for each part of them.
bool CanBeMerged(const AggregateCall& call);

struct PartialAggregate {
  Aggregate partial;  // Over each part of the rows, of which there must be at least one.
  Aggregate merge;    // Over all that those give. It has the columns of the whole.
};

// Nothing unless every call CanBeMerged. The results are for printing, not for further rewrites.
std::optional<PartialAggregate> SplitIntoPartial(const Aggregate& aggregate, ColumnMaker& maker);

}  // namespace freshet::plan
