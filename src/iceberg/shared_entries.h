#pragma once

#include <utility>
#include <vector>

#include "iceberg/live_files.h"

namespace freshet::iceberg {

// Some manifests of one state.
struct ManifestChoice {
  const ManifestSet& state;
  std::vector<const ManifestFile*> manifests;
};

// The live files of both, as CollectLiveFiles gives them, less pairs of entries that are the same
// on both sides and that `is_needed` rejects. Such a pair costs 16 bytes for a while, so manifests
// that were only rewritten take little memory. The price is that `before` may be read twice.
std::pair<std::vector<DataFilePtr>, std::vector<DataFilePtr>> CollectUnsharedFiles(
    const TableMetadata& table, const ManifestChoice& before, const ManifestChoice& after,
    const ScanOptions& options, const FileTest& is_needed);

}  // namespace freshet::iceberg
