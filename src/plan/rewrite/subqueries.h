#pragma once

#include "plan/rewrite/builder.h"

namespace freshet::plan {

// The same rows and columns from a tree in which no expression has a subquery: each becomes joins
// and aggregates. The result may share nodes. Throws kUnsupported, with a phrase that names the
// construct, for one that cannot be rewritten.
NodePtr RemoveSubqueries(const NodePtr& root, ColumnMaker& maker);

}  // namespace freshet::plan
