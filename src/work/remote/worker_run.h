#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/budget.h"
#include "work/remote/wire.h"

namespace freshet::work {

// Runs a worker's tasks, one at a time, on the calling thread. It takes over the whole process: its
// memory, caches and grants, and all else in Surroundings.
class TaskRunner {
 public:
  // Called at the start of a task, and then once a second on another thread. Must not throw.
  using Listener = std::function<void(const AttemptProgress&)>;

  struct Result {
    AttemptEnd end;
    std::vector<LoanUse> loans;
  };

  // `folder` is local and this process's alone.
  explicit TaskRunner(std::string folder);

  // Hands the result to `deliver`, which gives whether it could pass it on. If not, or if the task
  // fails or is stopped, none of its files is left.
  void Run(const ReceivedTask& task, const std::stop_token& stop, const Listener& listener,
           const std::function<bool(const Result&)>& deliver);

 private:
  Lease LeaseFor(const Assignment& assignment, const std::stop_token& stop);
  void Produce(const ReceivedTask& task, const std::stop_token& stop, AttemptEnd& end);
  void RequireMarker(const Assignment& assignment) const;

  const std::string folder_, host_;
  std::optional<Budget> budget_;  // Kept between tasks, and with it an idle DuckDB instance.
};

}  // namespace freshet::work
