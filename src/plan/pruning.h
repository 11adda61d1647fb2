#pragma once

#include "iceberg/filter.h"
#include "plan/node.h"

namespace freshet::plan {

// A filter that every row of `scan` satisfies if it can affect the result of `root`, so files with
// no such row need not be read. It is true when nothing is known. `scan` is a Scan node within
// `root`, possibly in a subquery, and is recognised by its address.
iceberg::Filter ScanFilter(const Node& root, const Node& scan);

}  // namespace freshet::plan
