#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>
#include <vector>

#include "plan/node.h"

// Traversals and rewrites of trees.
namespace freshet::plan {

// Visits `expr`, then its arguments. Does not enter subqueries.
void VisitExprs(const ExprPtr& expr, const std::function<void(const Expr&)>& visit);

// The expressions that the node's own operator holds.
std::vector<ExprPtr> ExprsOf(const Node& node);

// Lets `change` replace each expression that the operator holds.
void ChangeExprs(Operator& op, const std::function<void(ExprPtr&)>& change);

// Visits `root`, then its inputs and the subqueries in its expressions.
void VisitNodes(const Node& root, const std::function<void(const Node&)>& visit);

// The columns that `expr` takes from outside itself, including through correlated subqueries.
std::set<ColumnId> ColumnsUsed(const ExprPtr& expr);

std::set<ColumnId> IdsOf(std::span<const Column> columns);
bool UsesOnly(const ExprPtr& expr, const std::set<ColumnId>& columns);

// No column of the tree has this id, or any above it.
ColumnId FirstUnusedId(const Node& root);

bool HasSubquery(const ExprPtr& expr);

// Whether two evaluations on the same row may differ, as with rand().
bool IsVolatile(const ExprPtr& expr);

// Whether it has one value for all rows, and needs no subquery to find it.
bool IsFixed(const ExprPtr& expr);

// Whether the two are the same calls on the same columns and literals.
bool SameExpr(const ExprPtr& a, const ExprPtr& b);

// The operands of a top-level AND, or else just `condition`. Null stands for none, both ways.
std::vector<ExprPtr> Conjuncts(const ExprPtr& condition);
ExprPtr AllOf(std::vector<ExprPtr> conjuncts);

// Replaces, from the top down and inside subqueries too, each part for which `replace` does not
// return null. Replacements are not searched again.
ExprPtr ReplaceExprs(const ExprPtr& expr, const std::function<ExprPtr(const ExprPtr&)>& replace);

// Replaces the listed columns with expressions of the same types.
ExprPtr SubstituteColumns(const ExprPtr& expr, const std::map<ColumnId, ExprPtr>& replacements);

// Rebuilds a tree from the bottom up, subqueries included. `replace` gets each node after its
// inputs were replaced (a leaf keeps its address), and returns it or another. Nodes that pass on
// their inputs' columns (Filter, Join, Window, Sort) follow any change in those.
NodePtr ReplaceNodes(const NodePtr& root, const std::function<NodePtr(const NodePtr&)>& replace);

}  // namespace freshet::plan
