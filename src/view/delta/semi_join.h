#pragma once

#include "view/delta/lookup.h"

// Semi and anti joins. Either is linear in its left input, and a change on the right matters only
// to A, the old left rows that match a row of it:
//
//   d(L op R) = dL op R1 + (A op R1 - A op R0)
//
// Only whether a right row exists counts, so R0 is R1 less dR, counted by the columns that the
// condition uses. The right input is thus read once, however many matches a row has.
namespace freshet::view {

struct JoinSides {
  plan::NodePtr left, right;
  plan::ExprPtr condition;  // May be null.
};

// dL op R1, for a left join too.
Rows JoinLeftChange(Evaluator& evaluator, plan::JoinKind kind, const JoinSides& sides);

// A.
Known AffectedRows(Evaluator& evaluator, const JoinSides& sides);

// A op R1 - A op R0.
Rows Flips(Evaluator& evaluator, plan::JoinKind kind, const JoinSides& sides, Known affected);

// Not netted.
Rows SemiJoinChange(Evaluator& evaluator, plan::JoinKind kind, const JoinSides& sides);

}  // namespace freshet::view
