#pragma once

#include "view/delta/evaluator.h"

// A Filter or a Project f that reads the clock, which has gone from t0 to t1:
//
//   d(f(R)) = f[t0](dR) + f[t1](R1) - f[t0](R1)
//
// For a filter the last two terms cancel, but for the rows that pass at one time only. Those lie in
// a range that prunes files.
namespace freshet::view {

Rows ClockChange(Evaluator& evaluator, const plan::Node& node);

// Whether any expression of the tree may have another value at `now` than it had `before`.
bool ClockMatters(const plan::Node& root, const plan::Environment& before,
                  const plan::Environment& now);

}  // namespace freshet::view
