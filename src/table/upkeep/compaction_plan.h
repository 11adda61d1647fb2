#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "iceberg/scan.h"

// Decides which files are worth rewriting.
namespace freshet::table {

struct CompactionPolicy {
  enum class Goal {
    // Only what has piled up enough to pay for the work, so that a row is rewritten a logarithmic
    // number of times. Sizes count many narrow rows as more than their bytes.
    kTiered,
    kDataFiles,    // Small files, and those with deletes.
    kAllFiles,     // Every data file.
    kDeleteFiles,  // Position delete files alone, where a partition has several.
    kAllDeleteFiles,
  };

  Goal goal = Goal::kTiered;
  int64_t small_bytes = int64_t{16} << 20;
  int64_t busy_small_bytes = INT64_MAX;       // The same in a partition that is not quiet, if less.
  int64_t portion_bytes = int64_t{48} << 20;  // What one commit rewrites, unless one file is more.
  int shares = 1;            // So many such portions make one commit, and are written side by side.
  size_t fewest_files = 10;  // That are worth merging.
  // A partition with no file after this sequence number is quiet: fewer are worth merging there.
  int64_t quiet_since = -1;
  int64_t last_sequence = INT64_MAX;                    // Later data files are left alone.
  iceberg::Filter filter;                               // So are those with no row that meets this.
  std::function<bool(const Row& partition)> is_exempt;  // May be empty.
};

// What to do in one partition of one spec.
struct PartitionCompaction {
  int spec_id = 0;
  Row partition;
  std::vector<iceberg::ScanTask> rewritten;  // Data files whose live rows are copied, oldest first.
  std::vector<size_t> runs;                  // How many of them, in turn, are copied together.
  iceberg::DeleteFiles dropped;              // Delete files that go.
  std::vector<iceberg::ScanTask> kept;       // Data files that stay, and need what those held.
  std::string reason;
};

// How many rows these position delete files name in each data file.
using DeleteCounter = std::function<std::map<std::string, int64_t>(const iceberg::DeleteFiles&)>;

// The next portion of the work on the table's current snapshot. Empty if there is none.
std::vector<PartitionCompaction> PlanCompaction(const iceberg::TableMetadata& table,
                                                const CompactionPolicy& policy,
                                                const DeleteCounter& count_deletes,
                                                const std::stop_token& stop);

}  // namespace freshet::table
