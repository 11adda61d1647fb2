#pragma once

#include <string>

#include "iceberg/metadata.h"

// A table's history is most of its metadata file, and every commit writes all of it. So it is
// printed without a JSON tree. Both throw as PrintJson does.
namespace freshet::iceberg {

// Appends an object.
void PrintSnapshot(std::string& out, const Snapshot& snapshot, int format_version);

// Appends the snapshots and both logs, as members of the object that `out` has left open.
void PrintHistory(std::string& out, const TableMetadata& table);

}  // namespace freshet::iceberg
