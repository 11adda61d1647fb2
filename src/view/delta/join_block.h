#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "view/delta/lookup.h"

namespace freshet::view {

// A tree of inner joins as a list of inputs and conditions, which can be joined in any order.
struct JoinBlock {
  // Near or OldNear.
  using Read = Rows (*)(Evaluator&, const plan::NodePtr&, Known&, std::span<const Equality>);

  explicit JoinBlock(const plan::NodePtr& join);

  // The conjuncts that come into reach when `input` is joined to rows with these columns.
  std::vector<plan::ExprPtr> Between(std::span<const plan::Column> columns,
                                     const plan::Node& input) const;

  // The candidate that is best joined next: one that keys lead to, and that has few rows for each.
  plan::NodePtr Nearest(Tables& tables, std::span<const plan::Column> columns,
                        std::span<const plan::NodePtr> candidates) const;

  // Joins the inputs to the known rows one by one, each pruned by the keys of all before it.
  Known JoinAll(Evaluator& evaluator, Known known, std::vector<plan::NodePtr> others,
                Read read) const;

  std::vector<plan::NodePtr> inputs;
  std::vector<plan::ExprPtr> conjuncts;   // Those between inputs.
  std::vector<plan::ExprPtr> afterwards;  // The rest, which the caller applies to the result.

 private:
  int64_t RowsPerKey(Tables& tables, const plan::Node& input, std::span<const Equality> keys) const;

  // How many values each key column has. Finding that out goes through all files of a table.
  mutable std::map<plan::ColumnId, std::optional<int64_t>> value_counts_;
};

}  // namespace freshet::view
