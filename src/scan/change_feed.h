#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "iceberg/diff.h"
#include "iceberg/metadata.h"

namespace freshet::scan {

struct FeedOptions {
  iceberg::ScanOptions scan;
  // The user vouches that rows are only ever added. A commit that leaves a partition's row count as
  // it was is then a compaction there, whatever its label.
  bool append_only = false;
};

struct FileFeed {
  // Their weighted rows add up to the change. A file may occur more than once.
  std::vector<iceberg::FileChange> changes;
  int64_t skipped_compactions = 0;
};

// The change from `before`, which is the state at snapshot `from`, to snapshot `to`. Either end may
// be absent, for the empty table. Compactions on the way are left out where the history between the
// two is intact, and Freshet's own also across its gaps. The rows of any other come out as removed
// and added, and cancel.
FileFeed ChangedFiles(const iceberg::TableMetadata& table, const iceberg::ManifestSet& before,
                      std::optional<int64_t> from, const iceberg::Snapshot* to,
                      const FeedOptions& options = {});

// Which of the files and their deletes are not there. A piece of history may name some that neither
// end has.
std::set<std::string> MissingFiles(const iceberg::TableMetadata& table,
                                   std::span<const iceberg::FileChange> changes);

}  // namespace freshet::scan
