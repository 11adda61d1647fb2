#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/digest.h"

namespace freshet {
class Config;
}

namespace freshet::table::index {

struct Run;
using RunPtr = std::shared_ptr<const Run>;

// The process's local index from fingerprint to data file, position and state.
//
// An entry is a fact about an immutable file, so it never goes stale: the snapshot that is being
// read says which files and positions are live. No commit, rollback or crash concerns the index,
// and any of it may be lost at any time.
//
// The runs (run.h) with the same fields of one partition of a table make a *shelf*. This class
// knows which runs there are, and keeps them within their disk space. Thread-safe.
class KeyIndex {
 public:
  using Clock = std::chrono::steady_clock;

  struct Limits {
    int64_t disk_bytes = 0;  // 0 turns it off.
    // Fewer stored rows are scanned. With 0, it serves whenever it can.
    int64_t least_rows = 0;
  };

  // Takes over the runs that are in the folder, which is made when first needed. Its parent must
  // exist. A process has at most one, which must outlive all work.
  KeyIndex(std::string folder, const Config& config, Clock::time_point (*now)() = Clock::now);
  KeyIndex(const KeyIndex&) = delete;
  KeyIndex& operator=(const KeyIndex&) = delete;
  ~KeyIndex();

  static KeyIndex* Current();  // Or null.

  const std::string& folder() const { return folder_; }

  Limits limits() const;
  void Configure(const Config& config);

  int64_t bytes() const;

  // This counts as a use of the shelf.
  std::vector<RunPtr> RunsOf(Digest128 shelf);

  // Whether so many more bytes fit. It evicts shelves for them, but none that is in use: tables
  // that took turns at being indexed would all be slower than if they were scanned.
  bool MakeRoom(int64_t bytes);

  std::string NewPath() const;

  // Adds a run that was written at such a path, and removes those that it replaces. If it does not
  // fit, it is removed too, and kDiskFull is thrown.
  void Add(Run run, std::span<const RunPtr> replaced);

  void Remove(const RunPtr& run);
  void RemoveShelf(Digest128 shelf);
  void RemoveTablesUnder(std::string_view folder);

  // Removes the shelf, and makes it rest for a while, as what has failed would again.
  void GiveUp(Digest128 shelf);
  bool IsResting(Digest128 shelf) const;

 private:
  struct Shelf {
    std::vector<RunPtr> runs;
    Clock::time_point used_at, rests_until;
  };

  // These require the lock.
  void Insert(Run run);
  void Erase(const RunPtr& run);
  void Empty(Shelf& shelf);
  bool ShrinkTo(int64_t bytes, Clock::time_point used_before);

  const std::string folder_;
  Clock::time_point (*const now_)();
  mutable std::mutex mutex_;
  Limits limits_;
  int64_t bytes_ = 0;
  std::map<Digest128, Shelf> shelves_;
};

}  // namespace freshet::table::index
