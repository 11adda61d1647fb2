#pragma once

#include "plan/rewrite/builder.h"

namespace freshet::view {

// Rewrites a query into the few operators that have delta rules. It has the same columns, by
// position and type, and the rows of plan::BreakTies(root). In the result:
//
// - The root is a Project.
// - No node is shared, no expression has a subquery, and the inputs of a join have no id in common.
// - There is no Sort and no right join, and the only SetOperation is UNION ALL.
// - No aggregate call is DISTINCT, unless it is one that recomputes its group anyway.
// - All calls of one Window have the same partition. A ranking with an upper bound is a TopK, as is
//   LIMIT, unless other calls need all rows of its partitions.
// - Under row_number, the partition and order of a TopK tell apart all rows that differ.
// - A dictionary that is looked up is the right input of a left join, on its key alone.
// - Only a Filter or a Project reads the clock.
// - Each condition is as low as it can go, and one between the inputs of an inner join is in that
//   join. No Project that only passes columns on lies between two inner joins.
// - The inputs of a join, a Window and a TopK have only the columns that are used from there up.
//
// Throws kUnsupported, with a phrase that names the construct, if the query has no such form.
plan::NodePtr ToNormalForm(const plan::NodePtr& root, plan::ColumnMaker& maker);

}  // namespace freshet::view
