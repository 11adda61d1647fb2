#pragma once

#include "table/spread/rounds.h"

namespace freshet::table {

// Runs the rounds that the tree needs before its last, and gives that one. It has the tree's
// columns. With `keeps_order`, an ORDER BY at the top is kept, and leaves it a single part.
// REQUIRES: each Scan is of a FileSource.
Flow PlanFlow(Rounds& rounds, const plan::NodePtr& tree, bool keeps_order);

}  // namespace freshet::table
