#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "iceberg/data_file.h"
#include "iceberg/metadata.h"

namespace freshet::iceberg {

// It may be empty. Data files and delete files go in the same lists.
struct SnapshotChange {
  std::string operation = "append";  // Or "overwrite", "delete" or "replace".
  std::vector<DataFile> added;
  std::vector<DataFile> removed;  // Only content, path, spec id and partition matter.
  Properties summary;             // Beside the standard counters.
  Properties properties;          // Table properties to set.
  // From NewSnapshotId, for a caller that has to know the id beforehand.
  std::optional<int64_t> snapshot_id;
};

struct BuiltSnapshot {
  TableMetadata table;               // The next version: neither written nor committed.
  std::vector<std::string> written;  // The new manifests and manifest list.
};

int64_t NewSnapshotId();

// Applies the change to the current snapshot of a version 2 table. Small manifests are merged, so
// that their number stays bounded. Throws kConflict if a file to remove is not live. A failure
// leaves no file behind.
BuiltSnapshot BuildSnapshot(const TableMetadata& base, const SnapshotChange& change);

}  // namespace freshet::iceberg
