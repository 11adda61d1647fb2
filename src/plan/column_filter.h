#pragma once

#include "iceberg/filter.h"
#include "plan/expr.h"

// Translates expressions into the simple tests that file statistics can answer. In the filters
// here, a leaf's `field_id` is a ColumnId. Each is implied by what it translates: whatever cannot
// be expressed becomes true.
namespace freshet::plan {

// Holds wherever `condition` is true.
iceberg::Filter ColumnFilter(const ExprPtr& condition);

// Holds wherever the value of `expr` passes `test`, a leaf whose own field is ignored.
iceberg::Filter Constrain(const ExprPtr& expr, const iceberg::Filter& test);

}  // namespace freshet::plan
