#pragma once

#include <string>
#include <vector>

#include "plan/environment.h"
#include "plan/node.h"

// Trees in which now() and its kin are still calls. See BindContext::keeps_volatile_calls.
namespace freshet::plan {

// What stands in such a tree for a call of a volatile function that has been bound to `value`. The
// clock stands still during a statement, so a call of it is not IsVolatile. What a view's
// definition fixes, such as database(), stays a literal.
ExprPtr KeepCall(const Function& function, std::vector<ExprPtr> args, ExprPtr value);

bool ReadsClock(const ExprPtr& expr);

// The largest parts of the expressions that depend on the clock and on nothing else, such as
// `now() - INTERVAL 1 DAY`: of a whole tree, or of the node's own operator.
std::vector<ExprPtr> ClockTerms(const Node& root);
std::vector<ExprPtr> OwnClockTerms(const Node& node);

// The name of a function in the tree whose values cannot be had again from the tables and a time,
// such as "rand". Empty if there is none.
std::string FindUnrepeatableCall(const Node& root);

// With each call that reads the clock replaced by its value. The nodes and expressions that have
// none are shared with the original, and columns keep their ids. Arithmetic on that value folds as
// it does in the binder.
ExprPtr AtTime(const ExprPtr& expr, const Environment& environment);
NodePtr AtTime(const NodePtr& root, const Environment& environment);

}  // namespace freshet::plan
