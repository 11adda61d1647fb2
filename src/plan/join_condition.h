#pragma once

#include <array>
#include <optional>
#include <span>

#include "plan/node.h"

// DuckDB runs an outer, semi or anti join by comparing all pairs of rows, keys or not, unless each
// conjunct compares one side with the other or can be tested before the join.
namespace freshet::plan {

struct JoinCondition {
  ExprPtr expr;  // Means the same as the join's own. May be null.
  // Only as a correlated subquery would the join be run by its key, rightly, or at all.
  bool needs_correlation = false;
};

JoinCondition ForHashing(const Node& join, bool is_in_subquery);

// If the conjunct compares a term over `first` with a term over `second`, those two in that order.
std::optional<std::array<ExprPtr, 2>> ComparedTerms(const Expr& conjunct,
                                                    std::span<const Column> first,
                                                    std::span<const Column> second);

// Whether the conjunct equates a term over one input of the join with a term over the other.
bool IsJoinKey(const ExprPtr& conjunct, const Node& join);

}  // namespace freshet::plan
