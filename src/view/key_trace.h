#pragma once

#include <map>
#include <optional>
#include <vector>

#include "iceberg/metadata.h"
#include "plan/node.h"

namespace freshet::view {

// For some scans of a tree, and the aggregates, windows and rankings above them, a key in terms of
// that node's own columns.
using ScanKeys = std::map<const plan::Node*, std::vector<plan::ExprPtr>>;

// Follows `key`, which is over the columns of `node`, down to the scans that supply it. Keeping
// only the rows of those scans whose key has some value, and all rows of the others, then gives
// exactly the node's rows with that value.
//
// Gives nothing if an operator on the way mixes rows of different keys.
std::optional<ScanKeys> TraceKey(const plan::Node& node, std::vector<plan::ExprPtr> key);

// The same for the columns by which the view is partitioned. Nothing if there are none.
std::optional<ScanKeys> TracePartitionKey(const plan::Node& root,
                                          const iceberg::TableMetadata& view);

// A key by which the topmost GROUP BY or window can be computed in independent slices, if any.
std::optional<ScanKeys> FindSlicingKey(const plan::Node& root);

}  // namespace freshet::view
