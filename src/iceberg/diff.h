#pragma once

#include <vector>

#include "iceberg/scan.h"

namespace freshet::iceberg {

// A data file whose live rows may differ between two states. On each side they are the file's
// rows less those that the deletes name, or none if that side is absent.
struct FileChange {
  DataFilePtr file;
  SharedOptional<DeleteFiles> before;  // Absent if the file was added.
  SharedOptional<DeleteFiles> after;   // Absent if the file was removed.
};

// The files that were added, were removed, or have other deletes than they had. The states
// need not be related, and either may be empty. A manifest that both share is opened only if
// delete files require it. As in PlanScan, a path can occur more than once, and each counts.
// Throws as PlanScan does, and kMissingFile if a path now holds a different file than it did.
std::vector<FileChange> DiffFiles(const TableMetadata& table, const ManifestSet& before,
                                  const ManifestSet& after, const ScanOptions& options = {});

}  // namespace freshet::iceberg
