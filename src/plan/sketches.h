#pragma once

#include "plan/node.h"

// What BITMAP, HLL and PERCENTILE have in common.
namespace freshet::plan {

// Throws kInvalid if the tree groups, orders or ranks by a sketch, or puts one in a nested value.
void CheckSketchUses(const Node& root);

// For a sketch, a sentence to add to an error, led by a full stop. Otherwise empty.
const char* HowToMake(Type type);

}  // namespace freshet::plan
