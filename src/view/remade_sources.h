#pragma once

#include "iceberg/metadata.h"
#include "view/binding.h"

namespace freshet::view {

// Paimon drops a table and makes it again to repair its entry in a REST catalog. The new table
// shows no rows until its first commit, though none was deleted. So this throws kUnavailable while
// an external source has no snapshot and replaces a table that had one when `view` last read it.
void RequirePublishedSources(const BoundView& bound, const iceberg::TableMetadata& view);

}  // namespace freshet::view
