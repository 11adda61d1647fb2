#pragma once

#include <string>

#include "iceberg/metadata.h"

namespace freshet::iceberg {

// Removes the files of a dropped table, given its last metadata file: those that it names, and that
// lie in its own folders. Other tables may share those folders, and own any file outside them.
// What cannot be read or removed is logged and left.
void Purge(const std::string& metadata_location);

// The same for the files that only snapshots of `before` need which the later version `after`
// lacks.
void PurgeExpired(const TableMetadata& before, const TableMetadata& after);

}  // namespace freshet::iceberg
