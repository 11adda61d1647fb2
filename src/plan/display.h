#pragma once

#include "plan/node.h"

namespace freshet::plan {

// The same rows in the same order, with each nested column as a VARCHAR.
NodePtr WithNestedAsText(const NodePtr& root);

// Likewise, and with NULL for each sketch.
NodePtr AsClientsSee(const NodePtr& root);

}  // namespace freshet::plan
