#pragma once

#include <span>
#include <vector>

#include "plan/binder/state.h"
#include "plan/node.h"

namespace freshet::plan {

// ROLLUP, CUBE and GROUPING SETS as one plain Aggregate. Each row is repeated for each set, with
// NULL for the keys that the set lacks. The set's number is a key too, which keeps those NULLs from
// the data's own, and a set from its duplicate.
class GroupingSets {
 public:
  // Each set lists positions among the Aggregate's keys.
  GroupingSets(BindState& state, std::vector<std::vector<size_t>> sets);

  bool IsInAll(size_t key) const;

  // Over the groups: a bit for each of `keys`, the last the lowest, that is 1 if the group's set
  // lacks the key.
  ExprPtr Grouping(std::span<const size_t> keys) const;

  // Outputs the columns of `aggregate`, and the set's number for Grouping.
  NodePtr Group(const NodePtr& input, Aggregate aggregate) const;

 private:
  ExprPtr Masked(const ExprPtr& expr, size_t key, const Column& number) const;
  NodePtr AddPlaceholders(const NodePtr& rows, Aggregate& aggregate) const;

  BindState& state_;
  std::vector<std::vector<size_t>> sets_;
  Column number_;
};

}  // namespace freshet::plan
