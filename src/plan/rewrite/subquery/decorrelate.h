#pragma once

#include "plan/rewrite/subquery/outer_rows.h"

// Lifts a subquery's mentions of the outer row out of its tree, one operator at a time. Conditions
// pass filters, projections and inner joins as they are. Equalities pass an operator that looks at
// several rows by becoming part of its key. Anything else is first grounded (see OuterRows).
//
// Throughout, the tree must have no subquery of its own.
namespace freshet::plan {

// The result has the tree's columns, under their ids, and may have others.
Correlated Decorrelate(const NodePtr& tree, const OuterRows& outer);

// The same for an aggregate of `input`, but one without keys may lack its row where there is no
// input: see OrEmptyValue.
Correlated DecorrelateGroups(const NodePtr& input, Aggregate aggregate, const OuterRows& outer);

// `value`, or if that is NULL, what the call gives for no rows.
ExprPtr OrEmptyValue(const AggregateCall& call, ExprPtr value);

// `value`, or an error where `has_several_rows` is true.
ExprPtr MakeSingleRowCheck(ExprPtr has_several_rows, ExprPtr value);

}  // namespace freshet::plan
