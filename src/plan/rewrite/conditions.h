#pragma once

#include <set>
#include <vector>

#include "plan/expr.h"

// What can be told about a condition without any rows. Each errs on the safe side.
namespace freshet::plan {

bool IsEquality(const ExprPtr& condition);  // By "=" or "<=>".

// Whether some row could make it raise an error. The widths of numbers play no part.
bool CanFail(const ExprPtr& expr);

// The columns that make the value NULL when any one of them is.
std::set<ColumnId> ColumnsThatMakeNull(const ExprPtr& expr);

// The columns that are not NULL wherever the condition holds. A null `condition` has none.
std::set<ColumnId> ColumnsNotNullUnder(const ExprPtr& condition);

// The conjuncts, with (a AND b) OR (a AND c) as a, and b OR c.
std::vector<ExprPtr> FactoredConjuncts(const ExprPtr& condition);

// What an OR implies about these columns alone, or null: (a1 AND b1) OR (a2 AND b2) implies
// a1 OR a2. The result cannot fail and does not read the clock.
ExprPtr ImpliedFor(const ExprPtr& condition, const std::set<ColumnId>& columns);

}  // namespace freshet::plan
