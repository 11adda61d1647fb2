#pragma once

#include "plan/rewrite/builder.h"

// Rewrites of whole trees, each in a file of its own with its equation on top. Each gives the same
// rows, and the same columns under the same ids unless it says otherwise.
// REQUIRES: no expression has a subquery and, but for Unshare, no node is shared.
namespace freshet::plan {

// A tree in which no node is shared and every column has a new id, except that a Project keeps the
// id of a column that it only passes on. Throws kUnsupported if that tree would be huge.
NodePtr Unshare(const NodePtr& root, ColumnMaker& maker);

// Leaves UNION ALL as the only SetOperation.
NodePtr CountSetOperations(const NodePtr& root, ColumnMaker& maker);

// Leaves DISTINCT only on calls that need all values anyway, such as group_concat and median. The
// result may share nodes.
NodePtr SplitDistinctCalls(const NodePtr& root, ColumnMaker& maker);

// Leaves no Sort. The order of the rows is lost.
NodePtr NumberLimitedRows(const NodePtr& root, ColumnMaker& maker);

// Gives all calls of one Window the same partition. REQUIRES: ties are broken.
NodePtr StackWindows(const NodePtr& root);

// Leaves no right join, and no outer join whose padded rows are all dropped further up.
NodePtr SimplifyOuterJoins(const NodePtr& root);

// Moves each conjunct as far down as it can go. REQUIRES: there is no right join, and the only
// SetOperation is UNION ALL.
NodePtr PushDownConditions(const NodePtr& root);

// Makes a TopK of each Window of just one ranking, if the Filter right above it bounds the rank.
NodePtr FindTopK(const NodePtr& root);
bool IsOneRanking(const Window& window);

// Leaves only Filters and Projects reading the clock.
NodePtr HoistClock(const NodePtr& root, ColumnMaker& maker);

// Gives the inputs of each join, Window and TopK only the columns that are used from there up,
// though nothing comes between two inner joins. The root becomes a Project. REQUIRES: ids are as
// Unshare leaves them.
NodePtr NarrowInputs(const NodePtr& root);

}  // namespace freshet::plan
