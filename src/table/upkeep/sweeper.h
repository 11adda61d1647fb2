#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "table/upkeep/client_files.h"
#include "table/upkeep/journal.h"
#include "table/upkeep/subject.h"

namespace freshet::table {

struct SweepOptions {
  // No writer can be at work, so whatever nothing names is garbage already.
  bool has_no_writer = false;
  // Which of the files that could go are to go. Empty for all.
  std::function<bool(const std::string& file)> selects;
  bool is_dry_run = false;
  ClientFiles::Wait waits_for = ClientFiles::Wait::kAny;
  // If set, data and delete files stay so long after they are first found unneeded, for the sake of
  // other engines, which hold no pins. If not, none stays, whatever an earlier sweep allowed.
  std::optional<std::chrono::milliseconds> grace;
};

// Removes the files of one table of the built-in catalog that nothing needs. A file that no version
// in use names is of one of two kinds:
//
// - It is known to have been committed. Then its snapshots have expired, and it goes at once.
// - It may belong to a commit that is yet to come. A writer pins the table from before its first
//   file, so the file goes only when all the pins that there were when it was seen are gone.
//   Other engines pin nothing: see ClientFiles.
class Sweeper {
 public:
  Sweeper(catalog::BuiltinCatalog& catalog, int64_t table_id)
      : catalog_(catalog), table_id_(table_id) {}

  // Only this may be called while another thread uses the sweeper.
  void NoteCommit(const catalog::Table& table);

  // Removes nothing unless it could read all that says what is needed.
  Effect Sweep(Subject& subject, const SweepOptions& options, const std::stop_token& stop);

  // Whether a pin or a grace has ended for the sake of which the last sweep may have left files.
  bool HasNews() const;

  // Of the last sweep: the files that were needed, and those left for a possible writer.
  int64_t needed_files() const { return needed_files_; }
  int64_t suspect_files() const;

 private:
  using Clock = std::chrono::steady_clock;
  using Files = std::unordered_set<std::string>;
  using Pins = std::vector<std::weak_ptr<const catalog::Table>>;

  struct Suspects {
    Files files;
    Pins pins;
  };
  struct Committed {
    std::string metadata_file;
    iceberg::Snapshot snapshot;  // Only its manifest list, if any.
  };

  Files TakeAbandoned();
  void SpareForOthers(std::vector<std::string>& files, const std::string& folder,
                      const SweepOptions& options);
  Files Needed(Subject& subject, const catalog::Table& current, const std::stop_token& stop);
  static Files FilesOf(const std::vector<Committed>& versions, const iceberg::TableMetadata& table,
                       const std::stop_token& stop);
  void Remember(std::vector<Committed> versions);
  void Suspect(Files files, Pins pins);

  catalog::BuiltinCatalog& catalog_;
  const int64_t table_id_;
  ClientFiles client_files_;
  std::vector<Suspects> suspects_;
  Pins old_readers_;
  std::unordered_map<std::string, Clock::time_point> spared_until_;
  Clock::time_point last_grace_end_ = Clock::time_point::max();
  int64_t needed_files_ = 0;

  std::mutex committed_mutex_;
  std::vector<Committed> committed_;
};

}  // namespace freshet::table
