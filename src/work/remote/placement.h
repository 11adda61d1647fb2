#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/workload.h"
#include "work/remote/cluster_in_use.h"
#include "work/remote/unit_files.h"

namespace freshet::work {

// Where one job's units run, and with how much, given that there is a cluster. The const calls are
// for any thread, but not during Consider.
class Placement {
 public:
  // What an attempt asks for.
  enum class Size { kOrdinary, kLarge, kAllMemory };

  // `scratch` is the job's local folder. The terms must outlive this.
  Placement(ClusterInUse& cluster, const WorkTerms& terms, std::string scratch);
  Placement(const Placement&) = delete;
  Placement& operator=(const Placement&) = delete;
  ~Placement();

  // See Executor::Place.
  void Consider(int64_t input_bytes, const std::stop_token& stop);
  bool is_spread() const { return !folder_.empty(); }
  bool spreads_everything() const { return is_spread() && options_.least_input_bytes == 0; }
  // `unshared` is a file that kept some work here, or empty.
  std::string Explain(const std::string& unshared) const;

  bool IsShared(const std::string& location) const;
  ClusterInUse& cluster() const { return cluster_; }
  const ClusterOptions& options() const { return options_; }

  // REQUIRES, for the rest: is_spread().

  const std::string& folder() const { return folder_; }
  int workers() const { return workers_; }
  // About what an ordinary unit may lease.
  int64_t lease_bytes() const;
  // How many attempts a round should have under way now.
  int Window() const;

  // A file or folder that workers cannot reach.
  std::optional<std::string> FindUnshared(const UnitFiles& files) const;
  bool IsTemporary(const WrittenFile& file) const { return file.path.starts_with(folder_); }

  Assignment Assign(Unit unit, Size size, const std::string& holder) const;
  // Completes "It does not fit ...", for a unit that has failed with so much.
  std::string DescribeMemory(int64_t memory_bytes) const;

 private:
  // How many ordinary units the nodes can run at once.
  int CountSlots() const;

  ClusterInUse& cluster_;
  const WorkTerms& terms_;
  const std::string scratch_;
  const ClusterOptions options_;
  std::vector<std::string> shared_prefixes_;
  int64_t most_input_bytes_ = -1;  // Of the steps so far.
  std::string folder_;
  int workers_ = 0;
};

}  // namespace freshet::work
