#pragma once

#include "plan/node.h"

// An aggregate that is joined by its key to a filtered table X needs only the groups that X has:
//
//   X join aggregate(R) = X join aggregate(R semi X)
//
// That shrinks its state, but a new row of X then has to be looked up in R. So it is done only
// where the join reads R's table too, and that look-up is made anyway.
namespace freshet::view {

// The result may share nodes. REQUIRES: conditions have been pushed down.
plan::NodePtr KeepNeededGroups(const plan::NodePtr& root);

}  // namespace freshet::view
