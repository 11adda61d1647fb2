#pragma once

#include <span>
#include <vector>

#include "plan/rewrite/builder.h"

// Rows with weights, as trees that are yet to be run, and their arithmetic. What is known to be
// empty stays so through every operation, and is never run.
namespace freshet::view {

struct Rows {
  bool empty() const { return plan::IsEmpty(*node); }
  bool AreOnes() const;  // Every weight is known to be 1.

  plan::NodePtr node;
  // A BIGINT over the node's columns, among which some may be there only for its sake.
  plan::ExprPtr weight = plan::MakeInteger(1);
};

Rows Negated(const Rows& rows);

// Applies a Filter, a Project or an Unnest, and keeps the weights.
Rows Apply(const plan::Operator& op, const Rows& rows, plan::ColumnMaker& maker);

// Each term has at least these columns, by id.
Rows Sum(std::span<const plan::Column> columns, std::span<const Rows> terms,
         plan::ColumnMaker& maker);

// An inner join multiplies weights. Any other keeps the left ones, and REQUIRES that the right ones
// are all 1, or for a semi or anti join that each row there counts as present.
Rows Joined(plan::JoinKind kind, const Rows& left, const Rows& right,
            const plan::ExprPtr& condition);

// With these further columns, all NULL.
Rows Padded(const Rows& rows, std::span<const plan::Column> columns);

}  // namespace freshet::view
