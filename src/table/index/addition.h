#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "table/index/coverage.h"
#include "table/index/run_writer.h"
#include "work/executor.h"

namespace freshet::table::index {

// Adds a shelf's uncovered files to it, in two rounds. The first reads them into partial runs. The
// second merges these and the shelf's smaller runs into one, so that runs stay few, and an entry is
// copied a logarithmic number of times.
class Addition {
 public:
  // All must outlive it. The partial runs go to the local `folder`.
  Addition(KeyIndex& index, const StoredState& stored, const Coverage& coverage,
           const std::string& folder);

  std::vector<work::Piece> ReadFiles(const work::Executor& executor);
  std::vector<work::Piece> Merge(const work::Executor& executor);

 private:
  work::Unit SelectEntries(const scan::Batch& batch) const;
  work::Outcome WriteEntries(const work::Unit& unit, const Lease& lease, const std::string& scratch,
                             const std::stop_token& stop);
  std::vector<const Coverage::Cover*> ChooseMerged() const;
  std::shared_ptr<RunMerge> JoinMerge(const std::stop_token& stop);
  void HelpToMerge(const std::stop_token& stop);

  KeyIndex& index_;
  const StoredState& stored_;
  const Coverage& coverage_;
  const std::string& folder_;
  std::vector<scan::Input> files_;  // Without their deletes.

  std::mutex mutex_;
  std::vector<Run> partial_runs_;    // Their entries' files are indexes into `files_`.
  std::shared_ptr<RunMerge> merge_;  // Only while it is under way, as it holds a file open.
  bool is_merged_ = false;
};

}  // namespace freshet::table::index
