#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "plan/rewrite/builder.h"

namespace freshet::plan {

using Substitution = std::map<ColumnId, ExprPtr>;

// A subquery's rows for one outer row are those of `node` that meet `conditions`. Only the
// conditions mention the outer row, and each of them does.
struct Correlated {
  NodePtr node;
  std::vector<ExprPtr> conditions;
};

// The rows that a subquery is evaluated for. Columns of queries further out count as constants.
class OuterRows {
 public:
  // `plain` has some of the columns of `rows`, and at least their values. It is cheaper to read.
  OuterRows(NodePtr rows, NodePtr plain, ColumnMaker& maker);

  ColumnMaker& maker() const { return maker_; }

  // The outer columns that are mentioned.
  std::set<ColumnId> UsedBy(std::span<const ExprPtr> exprs) const;
  std::set<ColumnId> UsedIn(const Node& tree) const;

  // A condition `inner = outer` or `inner <=> outer`, either way round.
  struct Equality {
    ExprPtr inner, outer;
  };
  std::optional<Equality> Split(const ExprPtr& condition, const Node& inner) const;

  // Keeps the rows that also meet `conjuncts`.
  void Restrict(Correlated& rows, std::span<const ExprPtr> conjuncts) const;

  // Gives the node a copy of each outer column that is `wanted` or in a condition, and returns the
  // copies. The conditions become `copy <=> column`. Where equalities give every copy, no join is
  // needed.
  Substitution Ground(Correlated& rows, std::set<ColumnId> wanted) const;

  // The same, always by a join with the distinct values of those columns on its left.
  Substitution JoinDomain(Correlated& rows, std::set<ColumnId> wanted, JoinKind kind) const;

  // `copy <=> column` for each.
  std::vector<ExprPtr> Match(const Substitution& copies) const;

 private:
  ExprPtr ColumnOf(ColumnId id) const;

  NodePtr rows_, plain_;
  std::set<ColumnId> ids_;
  ColumnMaker& maker_;
};

bool Mentions(const ExprPtr& expr, const Node& node);

// Projects the rows to `items`, and to what the conditions need, under new ids.
Correlated Carry(Correlated rows, std::vector<NamedExpr> items, ColumnMaker& maker);

}  // namespace freshet::plan
