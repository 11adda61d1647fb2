#pragma once

#include <cstdint>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "table/index/run.h"

// Both functions take a run with its path, shelf, table and files, and fill in the rest. They throw
// kUnsupported if a bucket is too large, and leave no file if they fail. Neither sorts: entries are
// counted by bucket, and then copied to their places.
namespace freshet::table::index {

// A run that is only to be merged, of so many entries in any order.
Run WritePartialRun(Run run, std::string_view entries, int64_t count);

// Some of a run's files, under other numbers.
struct RunPart {
  static constexpr int kLeftOut = -1;

  const Run* run = nullptr;
  std::vector<int> numbers;  // For each of the run's files.
};

// A run with the entries of all the parts, which must be so many. It takes a few megabytes of
// memory. Also throws as RunReader does.
Run MergeRuns(Run run, std::span<const RunPart> parts, int64_t count, const std::stop_token& stop);

}  // namespace freshet::table::index
