#pragma once

#include <string>

#include "plan/environment.h"
#include "plan/node.h"

// Trees in which now() and its kin are still calls. See BindContext::keeps_volatile_calls.
namespace freshet::plan {

bool ReadsClock(const ExprPtr& expr);

// The name of a function in the tree whose values cannot be had again from the tables and a time,
// such as "rand". Empty if there is none.
std::string FindUnrepeatableCall(const Node& root);

// With each call that reads the clock replaced by its value. The nodes and expressions that have
// none are shared with the original, and columns keep their ids.
ExprPtr AtTime(const ExprPtr& expr, const Environment& environment);
NodePtr AtTime(const NodePtr& root, const Environment& environment);

}  // namespace freshet::plan
