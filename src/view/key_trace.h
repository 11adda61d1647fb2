#pragma once

#include <map>
#include <optional>
#include <vector>

#include "plan/node.h"

namespace freshet::view {

// For some scans of a tree, a key in terms of that scan's own columns.
using ScanKeys = std::map<const plan::Node*, std::vector<plan::ExprPtr>>;

// Follows `key`, which is over the columns of `node`, down to the scans that supply it. Keeping
// only the rows of those scans whose key has some value, and all rows of the others, then gives
// exactly the node's rows with that value.
//
// Gives nothing if an operator on the way mixes rows of different keys.
std::optional<ScanKeys> TraceKey(const plan::Node& node, std::vector<plan::ExprPtr> key);

// A key by which the topmost GROUP BY or window can be computed in independent slices, if any.
std::optional<ScanKeys> FindSlicingKey(const plan::Node& root);

}  // namespace freshet::view
