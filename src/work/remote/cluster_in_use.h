#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "work/remote/cluster.h"
#include "work/remote/shared_folders.h"

namespace freshet::work {

// What this process's attempts on the cluster amount to.
struct ClusterTally {
  // Now.
  int64_t queued = 0;
  std::map<std::string, int64_t> running;  // By node.

  // Since the start.
  int64_t done = 0, failed = 0, lost = 0;
  int64_t cpu_micros = 0, exchanged_bytes = 0;
  int64_t requests = 0;  // Of workers, to the object store.
};

// While this lives, executors may spread their jobs over the cluster. A process has at most one,
// which must outlive all work, and the cluster must outlive it. Thread-safe.
class ClusterInUse {
 public:
  // REQUIRES: no other process runs jobs in this warehouse.
  ClusterInUse(Cluster& cluster, const std::string& warehouse);
  ClusterInUse(const ClusterInUse&) = delete;
  ClusterInUse& operator=(const ClusterInUse&) = delete;
  ~ClusterInUse();

  // Or null.
  static ClusterInUse* Current();

  Cluster& cluster() const { return cluster_; }
  const std::string& warehouse() const { return warehouse_; }
  SharedFolders& folders() { return folders_; }

  ClusterTally Tally() const;
  // Since an attempt last ran. Zero while one does.
  std::chrono::steady_clock::duration IdleTime() const;

  // Each attempt is queued, then perhaps started, and then ended. `node` is where it had started.
  void CountQueued();
  void CountStarted(const std::string& node);
  void CountEnded(const std::optional<std::string>& node, const AttemptEnd& end);
  void CountExchanged(int64_t bytes);

 private:
  Cluster& cluster_;
  const std::string warehouse_;
  SharedFolders folders_;
  mutable std::mutex mutex_;
  ClusterTally tally_;
  std::chrono::steady_clock::time_point last_ran_;
};

}  // namespace freshet::work
