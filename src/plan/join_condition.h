#pragma once

#include "plan/node.h"

// DuckDB runs an outer, semi or anti join by comparing all pairs of rows, keys or not, unless each
// conjunct compares one side with the other or can be tested before the join.
namespace freshet::plan {

struct JoinCondition {
  ExprPtr expr;  // Means the same as the join's own. May be null.
  // The join has a key, but only a correlated subquery would be run by it.
  bool needs_correlation = false;
};

JoinCondition ForHashing(const Node& join);

}  // namespace freshet::plan
