#pragma once

#include "sql/ast.h"

namespace freshet::plan {

// Rewrites intersect_count(b, x, v1, v2, ...) with unions, which views can maintain:
//
//   bitmap_count(bitmap_and(bitmap_union(if(x = v1, b, NULL)), bitmap_union(if(x = v2, ...
//
// REQUIRES: the call has three or more arguments.
sql::Call ExpandIntersectCount(const sql::Call& call, sql::Location location);

}  // namespace freshet::plan
