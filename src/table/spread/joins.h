#pragma once

#include "table/spread/rounds.h"

namespace freshet::table {

// The join of two flows, with the columns that a Join node would have. If one side is small, each
// part of the other gets all of it. Otherwise both are exchanged by the join's key.
// REQUIRES: it is no right join, and its condition has no subquery.
Flow JoinFlows(Rounds& rounds, const plan::Join& join, Flow left, Flow right);

}  // namespace freshet::table
