#pragma once

#include <map>
#include <utility>
#include <vector>

#include "plan/rewrite/subquery/outer_rows.h"

namespace freshet::plan {

// Joins to an operator's input what its subqueries need. Those must have no subquery of their own.
class SubqueryJoiner {
 public:
  SubqueryJoiner(const NodePtr& input, ColumnMaker& maker)
      : input_(input), node_(input), maker_(maker) {}

  // The input's rows, with further columns.
  const NodePtr& node() const { return node_; }

  // The same value over node(), which keeps each of its rows once, without a subquery. With
  // `only_truth`, false may stand for NULL.
  ExprPtr Replace(const ExprPtr& expr, bool only_truth = false);

  // Drops from node() the rows for which `conjunct` is not true.
  void Require(const ExprPtr& conjunct);

 private:
  // A subquery that has this one row where the conditions hold, and else none.
  struct SingleRow {
    Substitution values;
    std::vector<ExprPtr> conditions;
  };

  OuterRows Outer() const { return {node_, input_, maker_}; }

  // Joins at most one row to each of node(), and gives `values` of that row, or NULLs.
  std::vector<ExprPtr> Attach(JoinKind kind, Correlated rows, const std::vector<ExprPtr>& values);

  SingleRow JoinSingleRow(const NodePtr& subquery);
  ExprPtr OfSingleRow(const Expr& expr, const std::vector<ExprPtr>& args);
  ExprPtr Scalar(const NodePtr& subquery);

  // For each test, whether a row of the subquery passes it. A null test passes all.
  std::vector<ExprPtr> AnyRow(const NodePtr& subquery, const std::vector<ExprPtr>& tests);
  ExprPtr HasRows(const NodePtr& subquery) { return AnyRow(subquery, {nullptr}).front(); }

  // Whether `args IN subquery` is NULL rather than false, given that it is not true.
  ExprPtr Undecided(const NodePtr& subquery, const std::vector<ExprPtr>& args);

  const NodePtr input_;
  NodePtr node_;
  ColumnMaker& maker_;
  std::map<std::pair<ExprPtr, bool>, ExprPtr> replaced_;
};

}  // namespace freshet::plan
