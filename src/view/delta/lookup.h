#pragma once

#include <span>
#include <vector>

#include "view/delta/evaluator.h"
#include "view/delta/key_ranges.h"

// Reads of a node's present rows that the keys of some rows at hand make cheaper.
namespace freshet::view {

// Rows that are at hand, and the columns of them that count.
struct Known {
  Rows rows;
  std::vector<plan::Column> columns;
};

Known KnownOf(Workspace& workspace, const Feed& feed);

// The conjuncts that equate a term over `known` with one over `sought`.
std::vector<Equality> EqualitiesOf(std::span<const plan::ExprPtr> conjuncts,
                                   std::span<const plan::Column> known,
                                   std::span<const plan::Column> sought);

// Those of `rows` that equal a known row in all keys.
Rows Matching(const Rows& rows, const Rows& known, std::span<const Equality> keys);

// Rows of weight 1. Those that equal a known row in all keys are exactly the node's present ones.
// Any others may be missing or wrong. If the keys are worth a look, `known` is stored in the
// process, so that using it again runs nothing twice.
Rows Near(Evaluator& evaluator, const plan::NodePtr& node, Known& known,
          std::span<const Equality> keys);

// The same for the node's old rows: the present ones less the change, not netted.
Rows OldNear(Evaluator& evaluator, const plan::NodePtr& node, Known& known,
             std::span<const Equality> keys);

// All that the node's Scans hold.
Tables::Size SizeBelow(Tables& tables, const plan::Node& node);

}  // namespace freshet::view
