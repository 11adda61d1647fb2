#pragma once

#include "view/delta/evaluator.h"

// Inner and cross joins, in which weights multiply. With P the join of the inputs taken so far, and
// X the next:
//
//   d(P join X) = dP join X1 + P0 join dX
//
// Each term starts from a change, and looks its partners up by key. Changed inputs come first, so
// the others are read once, for the sum of all terms.
namespace freshet::view {

// `join` is the top of a tree of inner joins. No two rows of the result cancel.
Rows InnerJoinChange(Evaluator& evaluator, const plan::NodePtr& join);

}  // namespace freshet::view
