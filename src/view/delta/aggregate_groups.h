#pragma once

#include <functional>
#include <span>
#include <string>

#include "view/delta/aggregate_state.h"
#include "view/delta/stage.h"

// Recomputes the stale groups K of an Aggregate:  new(K) = aggregate(R1 restricted to K)
namespace freshet::view {

// The present rows of those groups. `stale` gives one row of `change` for each. In a build they are
// all rows of the change.
Feed RowsOfGroups(const plan::Node& aggregate, const Stage::Run& run, const Feed& change,
                  const table::StaleRows& stale);

// Adds the `hi` and `lo` of their groups to some rows. Empty if there is no GROUP BY.
using AddFingerprint = std::function<std::string(const std::string& rows)>;

// Makes the calls on each group of the rows, whose weights must be positive. The spec is that of
// the merge that wants them.
table::Recomputation RecomputeGroups(const Feed& rows, const AddFingerprint& add_fingerprint,
                                     std::span<const AggregateState::FreshCall> calls,
                                     const table::MergeSpec& spec, Workspace& workspace);

}  // namespace freshet::view
