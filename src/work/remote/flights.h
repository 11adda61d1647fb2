#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/profile.h"
#include "work/remote/cluster_in_use.h"

namespace freshet::work {

// The attempts that one round has on the cluster. It lives on the stack of the round's thread, and
// shows their steps in that thread's profile. Thread-safe.
class Flights {
 public:
  // Called at most once, on any thread, and never after Abandon. It must be brief, and must not
  // call this object.
  using OnEnd = std::function<void(AttemptEnd)>;

  explicit Flights(ClusterInUse& cluster);
  Flights(const Flights&) = delete;
  Flights& operator=(const Flights&) = delete;
  ~Flights();

  // `share` is the attempt's part of the round. If this throws, `on_end` is not called.
  void Submit(const Assignment& assignment, double share, OnEnd on_end);

  // Cancels those under way, and waits a few seconds for them to end. REQUIRES: no Submit follows.
  void Abandon();

  // The sum of the parts that running attempts have done of their shares.
  double Progress() const;

  // There are attempts, and none of them has a worker.
  struct Stall {
    std::string reason;  // As for Waiting.
    std::chrono::steady_clock::duration time;
  };
  std::optional<Stall> FindStall() const;

 private:
  struct State;
  class Listener;

  // The cluster may hold listeners for longer than this lives.
  const std::shared_ptr<State> state_;
  const ProfileProbe probe_;
};

}  // namespace freshet::work
