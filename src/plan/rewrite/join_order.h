#pragma once

#include "plan/node.h"

namespace freshet::plan {

// Where an inner join has no key, puts off each input of the inner joins around it until an
// equality leads there. Their order is otherwise kept. REQUIRES: the tree is as PushDownConditions
// leaves it.
NodePtr AvoidCrossJoins(const NodePtr& root);

}  // namespace freshet::plan
