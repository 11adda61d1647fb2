#pragma once

#include "plan/rewrite/builder.h"

namespace freshet::plan {

// Where SQL leaves the choice open, makes it depend on the rows' values alone, and not on the order
// in which they arrive: LIMIT, row_number() and other functions of position, any_value, min_by and
// group_concat. The result is one of those that `root` allows.
NodePtr BreakTies(const NodePtr& root, ColumnMaker& maker);

// Extends the order of each TopK by row_number until rows that tie are equal in every column, so
// that partition and order identify a row. REQUIRES: ties are broken, so no choice changes.
NodePtr IdentifyTopRows(const NodePtr& root);

}  // namespace freshet::plan
