#pragma once

#include <vector>

#include "plan/rewrite/builder.h"

// Ways to move expressions into a Project.
namespace freshet::plan {

// The column of the item that computes `expr`, which is added if there is none.
ExprPtr ColumnFor(const ExprPtr& expr, std::vector<NamedExpr>& items, ColumnMaker& maker);

// A Values node as a projection for each row, whose expressions the rules for a Project reach.
NodePtr ValuesAsProjections(const Node& values, ColumnMaker& maker);

}  // namespace freshet::plan
