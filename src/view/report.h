#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "scan/batch.h"
#include "scan/sources.h"
#include "view/request.h"
#include "work/executor.h"

namespace freshet::view {

// The source files that a refresh opened, each counted once.
class SourceReads {
 public:
  void Add(const scan::IcebergSource& source, std::span<const scan::Input> inputs);

  int64_t rows = 0;                                         // Of data files.
  int64_t bytes = 0;                                        // Of data files and delete files.
  std::map<std::string, std::set<std::string>> partitions;  // By source.

 private:
  std::unordered_set<size_t> seen_;  // Hashes of paths, of which there may be a million.
};

int64_t CountRows(std::span<const iceberg::DataFile> files, iceberg::FileContent content);

// What a refresh did and why. As JSON it is a run's EXTRA_MESSAGE.
struct Report {
  // Partitions that were treated alike for the same reason.
  struct Choice {
    std::string strategy, reason;
    std::vector<std::string> partitions;
  };
  struct VersionRange {
    std::string start, end;
  };

  std::string ToJson() const;

  RefreshRequest request;
  int64_t start_time_ms = 0;
  std::string mode;  // Empty until the refresh is planned.
  // Why deltas amounted to recomputing, and the mode to report in that case.
  std::set<std::string> whole_reads;
  std::string mode_of_recomputing;
  std::string note;  // Leads the reason.
  std::vector<Choice> choices;
  std::vector<std::string> partitions, pending;  // Both newest first.
  std::map<std::string, VersionRange> versions;  // By source.
  SourceReads reads;
  int64_t rows_written = 0, rows_deleted = 0, commits = 0, skipped_compactions = 0;
  int64_t state_rows_written = 0;  // To side tables.
  int64_t keys_added = 0;          // To dictionaries.
  work::Usage usage;
  std::string upkeep;
};

}  // namespace freshet::view
