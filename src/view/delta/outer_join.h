#pragma once

#include "view/delta/evaluator.h"

// Outer joins are sums of the other joins:
//
//   L left R = L join R + pad(L anti R)        L full R = L left R + pad(R anti L)
//
// So with A as in semi_join.h:
//
//   d(L left R) = dL left R1 + A join dR + pad(A anti R1 - A anti R0)
namespace freshet::view {

// Not netted.
Rows OuterJoinChange(Evaluator& evaluator, const plan::Node& join);

}  // namespace freshet::view
