#pragma once

#include <map>
#include <span>

#include "plan/node.h"

// What it takes to carry a term over a node's columns down to one of its inputs.
namespace freshet::plan {

// What each column is made of.
using Definitions = std::map<ColumnId, ExprPtr>;

// Each of the node's columns as itself.
Definitions OwnColumns(const Node& node);

// The node's columns as terms over one of its inputs: a Project's items, an Aggregate's keys, a
// SetOperation's columns by position. For any other operator, the input's own columns.
Definitions DefinitionsOf(const Node& node, const Node& input);

// Whether `expr` uses columns only by way of `keys`, so that rows with equal keys agree on it.
bool DependsOnlyOn(const ExprPtr& expr, std::span<const ExprPtr> keys);

}  // namespace freshet::plan
