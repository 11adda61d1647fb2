#include "work/remote/cluster_in_use.h"

#include <atomic>

namespace freshet::work {
namespace {

std::atomic<ClusterInUse*> cluster_in_use = nullptr;

}  // namespace

ClusterInUse::ClusterInUse(Cluster& cluster, const std::string& warehouse)
    : cluster_(cluster), warehouse_(warehouse), folders_(warehouse) {
  cluster_in_use = this;
}

ClusterInUse::~ClusterInUse() { cluster_in_use = nullptr; }

ClusterInUse* ClusterInUse::Current() { return cluster_in_use; }

ClusterTally ClusterInUse::Tally() const {
  const std::scoped_lock lock(mutex_);
  return tally_;
}

std::chrono::steady_clock::duration ClusterInUse::IdleTime() const {
  const std::scoped_lock lock(mutex_);
  if (!tally_.running.empty()) return {};
  return std::chrono::steady_clock::now() - last_ran_;
}

void ClusterInUse::CountQueued() {
  const std::scoped_lock lock(mutex_);
  ++tally_.queued;
}

void ClusterInUse::CountStarted(const std::string& node) {
  const std::scoped_lock lock(mutex_);
  --tally_.queued;
  ++tally_.running[node];
}

void ClusterInUse::CountEnded(const std::optional<std::string>& node, const AttemptEnd& end) {
  const std::scoped_lock lock(mutex_);
  if (!node) {
    --tally_.queued;
  } else if (--tally_.running[*node] == 0) {
    tally_.running.erase(*node);
  }
  if (node || end.kind == AttemptEnd::Kind::kDone) last_ran_ = std::chrono::steady_clock::now();
  tally_.done += end.kind == AttemptEnd::Kind::kDone;
  tally_.failed += end.kind == AttemptEnd::Kind::kFailed;
  tally_.lost += end.kind == AttemptEnd::Kind::kLost;
  tally_.cpu_micros += end.cpu_micros;
  tally_.requests += end.traffic.requests;
}

void ClusterInUse::CountExchanged(int64_t bytes) {
  const std::scoped_lock lock(mutex_);
  tally_.exchanged_bytes += bytes;
}

}  // namespace freshet::work
