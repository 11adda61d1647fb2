#pragma once

#include "plan/node.h"

namespace freshet::plan {

// Turns a call of percentile_approx into the union of its values' sketches, which takes bounded
// memory and which views keep by merging. Returns the fraction at which percentile_approx_raw is to
// read the result. Returns null for any other call, and for one with DISTINCT, which stays exact.
ExprPtr SketchInstead(AggregateCall& call);

}  // namespace freshet::plan
