#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace freshet {

// A limit, and what messages call it: "the mem_limit of the resource group 'etl'".
struct WorkLimit {
  int64_t most = INT64_MAX;
  std::string name;

  bool is_set() const { return most != INT64_MAX; }
};

// What one statement, refresh or load may use. By default, everything.
struct WorkTerms {
  enum class Kind { kQuery, kWrite, kRefresh, kUpkeep };

  Kind kind = Kind::kUpkeep;
  std::string query_id;

  // These hold for all the work of the group together.
  std::string group;
  int weight = 1;  // Its share of the threads, while other groups want them too.
  WorkLimit group_bytes, group_threads;

  // These hold for this work alone.
  WorkLimit bytes, threads, cpu_seconds, scanned_rows;
  bool may_spill = true;

  // The variables ray_min_input_bytes, ray_unit_memory and ray_max_units. If empty, the global
  // ones.
  std::optional<int64_t> least_spread_bytes, remote_unit_bytes, most_remote_units;

  // Called once, on any thread and under no lock, when the work turns out not to be brief.
  std::function<void()> on_long;
};

// One statement, refresh or load, as the budget knows it: its terms and what it has used of them.
// Thread-safe.
class Workload {
 public:
  explicit Workload(WorkTerms terms = {}) : terms_(std::move(terms)) {}

  // That of this thread's innermost WorkloadScope, or else a new one without limits.
  static std::shared_ptr<Workload> Current();

  const WorkTerms& terms() const { return terms_; }

  void AddScannedRows(int64_t rows) { scanned_rows_ += rows; }
  void AddCpuTime(int64_t micros) { cpu_micros_ += micros; }
  bool IsOutOfCpuTime() const;

  // Throws kInvalid, naming the limit, if the work has had its CPU time, or would pass its limit
  // of rows by reading so many more.
  void RequireRoom(int64_t rows = 0) const;

  void MarkLong();
  bool is_long() const { return is_long_; }

 private:
  const WorkTerms terms_;
  std::atomic<int64_t> scanned_rows_ = 0, cpu_micros_ = 0;
  std::atomic<bool> is_long_ = false;
};

// While it lives, this thread's work counts as that workload's.
class WorkloadScope {
 public:
  explicit WorkloadScope(std::shared_ptr<Workload> workload);
  WorkloadScope(const WorkloadScope&) = delete;
  WorkloadScope& operator=(const WorkloadScope&) = delete;
  ~WorkloadScope();

 private:
  std::shared_ptr<Workload> outer_;
};

}  // namespace freshet
