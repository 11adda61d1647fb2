#pragma once

#include <string>
#include <unordered_set>

#include "iceberg/metadata.h"

// A client that has expired snapshots goes on to read them, to learn which files to delete. So
// sweeps leave their files to it for ten minutes.
namespace freshet::table {

// If the client's `next` lacks snapshots of `base`, notes that in a property.
void StartExpiryGrace(const iceberg::TableMetadata& base, iceberg::TableMetadata& next);

// Empty once the time is up, or the client has begun to delete them.
std::unordered_set<std::string> FilesInExpiryGrace(const iceberg::TableMetadata& table);

}  // namespace freshet::table
