#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "table/index/run.h"

// Both writers take a run with its path, shelf, table and files, and fill in the rest. They throw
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

// Makes a run with the entries of all the parts, which must be so many.
class RunMerge {
 public:
  RunMerge(Run run, std::vector<RunPart> parts, int64_t count);
  ~RunMerge();

  // Works until nothing is left to start, in a few megabytes of memory. Any number of threads may
  // call it, and the one that ends the work gets the run. Also throws as RunReader does. A failure
  // is final, and the other callers throw it too.
  std::optional<Run> Help(const std::stop_token& stop);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace freshet::table::index
