#pragma once

#include "plan/node.h"

namespace freshet::plan {

// The same rows in the same order, with each nested column as the VARCHAR that clients see.
NodePtr WithNestedAsText(const NodePtr& root);

}  // namespace freshet::plan
