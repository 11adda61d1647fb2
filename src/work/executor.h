#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "base/budget.h"
#include "base/clock.h"
#include "base/memory_account.h"
#include "scan/batch.h"
#include "work/scratch.h"
#include "work/temp_folder.h"
#include "work/unit.h"

namespace freshet::work {

class Placement;

// A unit, and what to do if it runs out of memory. The functions may be called on any thread.
struct Piece {
  // Called for each attempt. It should build its query then, as a last attempt does so under
  // scan::SmallChunks.
  std::function<Unit()> unit;
  // Smaller pieces that together do the same. May be empty, or give none.
  std::function<std::vector<Piece>()> split;
  // Wants all memory and threads, rather than one worker's share. On a cluster, those of a node.
  bool is_large = false;
  // If given, it stands in for RunUnit, under the same lease. Not for a job that is spread.
  std::function<Outcome(const Unit&, const Lease&, const std::string& scratch,
                        const std::stop_token&)>
      run;
};

// One piece for each batch, each of which splits with its batch.
std::vector<Piece> PiecesOf(const std::vector<scan::Batch>& batches,
                            const std::function<Unit(const scan::Batch&)>& unit);

// What a job's units did on the cluster.
struct RemoteUsage {
  int64_t units = 0;
  int64_t units_lost = 0;       // Attempts whose worker went away.
  int64_t exchanged_bytes = 0;  // Written to shared temporary folders.
  int64_t cpu_micros = 0;
  int64_t requests = 0;             // To the object store.
  int64_t peak_resident_bytes = 0;  // Of one worker.
  std::set<std::string> nodes;
};

// What a job asked of the key index.
struct IndexUsage {
  int64_t lookups = 0;
  int64_t keys = 0;
  int64_t rows_found = 0;  // Deleted ones included.
  int64_t rows_indexed = 0;
};

struct Usage {
  int64_t units = 0;  // Here and on the cluster.
  int64_t units_split = 0;
  int64_t peak_spill_bytes = 0;     // All temporary files at one moment.
  int64_t peak_resident_bytes = 0;  // Of the whole process, while a unit ran.

  bool is_spread = false;
  std::string placement;  // Why it ran where it did. Empty if there is no cluster.
  RemoteUsage remote;
  IndexUsage index;
};

// Runs the units of one job: on local threads, each under its own lease, or on the cluster once the
// job is spread. They count as the workload of the thread that makes it.
class Executor {
 public:
  struct Job {
    std::string name;  // Such as "the refresh of ads.rollup".
    std::stop_token stop;
    // Either may be empty.
    std::function<void(const std::string& reason)> on_wait;
    std::function<void(double done)> on_progress;  // The sum of the shares done so far.
    MemoryPool pool = MemoryPool::kQuery;
    std::function<void()> on_spread;  // Called by Place, once. May be empty.
  };

  Executor(Budget& budget, const std::string& spill_folder, Job job);
  ~Executor();

  // Says how much the next step will read. If there is a cluster and that is enough, the job is
  // *spread* from now on: its units are sized for the cluster, new TempFolders are shared, and each
  // unit runs there unless it touches a file that only this machine has. So call it before making
  // the step's folders and pieces, and never during Run. Without a cluster it costs nothing.
  //
  // Gives is_spread(). Throws kUnavailable if the cluster is needed and cannot be reached.
  bool Place(int64_t input_bytes);
  // The same for files, of which only those count that workers can read.
  bool Place(std::span<const scan::Input> inputs);

  // Whether Place could ever spread the job. For callers whose estimate has a cost.
  bool has_cluster() const { return placement_ != nullptr; }
  bool is_spread() const { return usage_.is_spread; }
  // Whether workers can reach the file or folder. False without a cluster.
  bool IsShared(const std::string& location) const;

  // Whether the job is spread and the threshold is 0. Planners then cut even tiny inputs into
  // workers() pieces, and take the paths that they would take for large ones.
  bool spreads_everything() const;

  // Returns when all are done, or throws the first error after the rest have stopped. A piece that
  // runs out of memory is split or given more, and tried again. `share` is for progress only.
  // After an error, none of the files that the pieces wrote is left, but for those of lost workers.
  // Their pieces run again, and the outcome has one attempt's files for each piece, in any order.
  Outcome Run(std::vector<Piece> pieces, double share = 0);

  // Batches of at most rows_per_unit(), whose narrow per-row state fits in one worker's memory.
  std::vector<scan::Batch> Batches(std::span<const scan::Input> inputs) const;
  int64_t rows_per_unit() const;
  // How many units run at once. Both figures change only in Place.
  int workers() const;

  // For files that only this machine needs, such as a load's body. A unit that names a file in it
  // runs here. Files between units belong in a TempFolder.
  const Scratch& scratch() const { return scratch_; }
  const Usage& usage() const { return usage_; }
  IndexUsage& index_usage() { return usage_.index; }
  const std::stop_token& stop() const { return job_.stop; }

 private:
  friend class Round;
  friend class TempFolder;

  void Explain();

  Budget& budget_;
  const Job job_;
  const MemoryAccount memory_{job_.name, job_.pool};  // Keeps the job's peak between its units.
  const std::shared_ptr<Workload> workload_ = Workload::Current();
  const int64_t most_bytes_ = budget_.MostBytes(workload_->terms());
  const int64_t started_at_ = NowMicros();
  const Scratch scratch_;
  const int local_workers_;
  const std::unique_ptr<Placement> placement_;  // Null without a cluster.
  std::string unshared_;                        // The first file that workers could not reach.
  Usage usage_;
  double done_ = 0;
};

}  // namespace freshet::work
