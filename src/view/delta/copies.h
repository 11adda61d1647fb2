#pragma once

#include "view/delta/delta_plan.h"

// A view without a key:  copies(row) += sum of the weights of that row in the change
//
// The whole row is fingerprinted. A positive sum appends that many copies, and a negative one
// deletes that many.
namespace freshet::view {

// REQUIRES: the query is linear operators over one scan.
std::shared_ptr<const DeltaPlan> MakeCopiesPlan(const plan::BoundQuery& query,
                                                const iceberg::Schema& schema,
                                                int64_t fingerprint_seed);

}  // namespace freshet::view
