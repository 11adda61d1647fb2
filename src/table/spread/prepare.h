#pragma once

#include <functional>
#include <string>

#include "plan/rewrite/builder.h"

namespace freshet::table {

// Gives a leaf with the node's columns and rows, which are evaluated only once.
using SettleRows = std::function<plan::NodePtr(const plan::NodePtr&)>;

struct PreparedTree {
  plan::NodePtr root;
  std::string obstacle;  // If there is one, `root` is not rewritten, and has the tree's columns.
};

// Rewrites a tree into the operators that can be spread. It has the same columns by position. In
// it:
//
// - No node is shared, and no expression has a subquery.
// - There is no right join, and the only SetOperation is UNION ALL.
// - All calls of one Window have the same partition, and a bounded ranking is a TopK.
// - Conditions are as low as they can go, and rows are as narrow as they can be.
// - No inner join lacks a key that another order of its inputs would give it.
// - A Sort without a limit is left only where its order can show.
PreparedTree Prepare(const plan::NodePtr& tree, bool keeps_order, const SettleRows& settle,
                     plan::ColumnMaker& maker);

}  // namespace freshet::table
