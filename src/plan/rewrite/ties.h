#pragma once

#include "plan/rewrite/builder.h"

namespace freshet::plan {

// Where SQL leaves the choice open, makes it depend on the rows' values alone, and not on the order
// in which they arrive: LIMIT, row_number() and other functions of position, any_value, min_by and
// group_concat. The result is one of those that `root` allows.
NodePtr BreakTies(const NodePtr& root, ColumnMaker& maker);

}  // namespace freshet::plan
