#pragma once

#include "plan/node.h"

namespace freshet::plan {

// The same query without the scan columns, projections and calls that its result does not need.
NodePtr DropUnusedColumns(const NodePtr& root);

}  // namespace freshet::plan
