#pragma once

#include "iceberg/json.h"
#include "iceberg/metadata.h"

// The parts of a metadata file that the REST protocol also carries on their own.
namespace freshet::iceberg {

Snapshot ParseSnapshot(const Json& json);
SnapshotRef ParseRef(const Json& json);
Json SnapshotJson(const Snapshot& snapshot, int format_version);

}  // namespace freshet::iceberg
