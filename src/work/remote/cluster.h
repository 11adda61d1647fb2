#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/profile.h"
#include "storage/traffic.h"
#include "work/unit.h"

namespace freshet::work {

// One attempt at a unit on another machine.
struct Assignment {
  Unit unit;
  std::string holder;  // Such as "the refresh of ads.rollup".

  // What it declares to the cluster. The memory is the limit of the process that runs it.
  int threads = 1;
  int64_t memory_bytes = 0;

  // Of the job's WorkTerms.
  int64_t most_lease_bytes = INT64_MAX;
  bool may_spill = true;

  // A file in the job's shared folder, which is there while the job lasts. A worker that does not
  // see it must not run the unit: the job is over, or the two do not share the warehouse.
  std::string marker;
};

// What an attempt under way says of itself. The first of these tells that it has started.
struct AttemptProgress {
  std::string node;
  std::optional<double> done;      // From 0 to 1.
  std::vector<ProfileNode> steps;  // Its profile so far. If empty, the last one stands.
};

struct AttemptEnd {
  enum class Kind {
    kDone,
    kFailed,  // As the unit would have here, or for a cause that no other worker would cure.
    kLost,    // Its worker went away. It may still be running, and may have written files.
  };

  Kind kind = Kind::kDone;
  Outcome outcome;             // If done.
  std::optional<Error> error;  // Otherwise.

  // As far as they are known.
  std::string node;
  std::vector<ProfileNode> steps;
  int64_t peak_resident_bytes = 0, cpu_micros = 0;
  storage::Traffic traffic;  // With the object store.
};

// Its calls may come on any thread, even within Submit or Cancel. They are brief, do not throw and
// do not call the cluster.
class AttemptListener {
 public:
  virtual ~AttemptListener() = default;

  virtual void OnProgress(AttemptProgress progress) = 0;
  virtual void OnEnd(AttemptEnd end) = 0;
};

struct ClusterNode {
  std::string name;  // As attempts give it. No two have the same.
  int cores = 0;
  int64_t memory_bytes = 0;
};

// A job's WorkTerms may override the first three.
struct ClusterOptions {
  // A job is spread once a step of it reads so much. 0 spreads all, in several pieces if it can.
  int64_t least_input_bytes = 0;
  // The Assignment::memory_bytes of an ordinary unit.
  int64_t unit_memory_bytes = 0;
  // The most attempts that one job has queued or running.
  int64_t most_units = 1024;
  // Local folders, besides the warehouse, that all nodes have at the same path.
  std::vector<std::string> shared_folders;
  // A job fails once its units have waited so long while none of this process's ran. 0 for never.
  std::chrono::seconds queue_timeout{0};
};

// Machines that run units, and never try one again by themselves. Thread-safe.
class Cluster {
 public:
  virtual ~Cluster() = default;

  // These two never wait, and say how things stand now. Without a connection there are no nodes.
  virtual ClusterOptions options() const = 0;
  virtual std::vector<ClusterNode> Nodes() const = 0;

  // Returns once there is a connection and Nodes() is known, at once if that is so already. Throws
  // kUnavailable with the cause, or kCancelled.
  virtual void Connect(const std::stop_token& stop) = 0;

  // Queues the attempt and gives its id, without waiting for a worker. Unless this throws, the
  // listener gets exactly one OnEnd, and nothing after it. If the cluster is lost, that is kFailed
  // with kUnavailable and the cause, and this throws the same until the next Connect.
  virtual uint64_t Submit(const Assignment& assignment,
                          std::shared_ptr<AttemptListener> listener) = 0;

  // Asks an attempt to end soon. It may still turn out done. Does nothing for one that has ended,
  // and does not throw.
  virtual void Cancel(uint64_t attempt) = 0;
};

}  // namespace freshet::work
