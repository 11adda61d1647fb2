#pragma once

#include "plan/rewrite/builder.h"

namespace freshet::plan {

// The rows of `input` that `sort` keeps, in no order and without a Sort.
NodePtr NumberRows(const NodePtr& input, const Sort& sort, ColumnMaker& maker);

}  // namespace freshet::plan
