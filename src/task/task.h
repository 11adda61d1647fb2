#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

namespace freshet::catalog {
class Transaction;
}

namespace freshet::task {

// A job's link to its own run. Thread-safe, and valid until Job::Run returns.
class RunContext {
 public:
  virtual ~RunContext() = default;

  // Requested on cancellation, timeout and shutdown. The job should then throw kCancelled.
  virtual std::stop_token stop() const = 0;
  virtual const std::string& query_id() const = 0;
  virtual const std::string& task_name() const = 0;

  // What the run history shows. These write nothing to disk, so they may be called often.
  virtual void SetProgress(int percent) = 0;
  virtual void SetExtraMessage(std::string json_object) = 0;
  virtual void SetWaiting(std::string reason) = 0;  // "" once the wait is over.

  // Fails the run if it is still going this long after it started. 0 sets no limit.
  virtual void SetTimeout(int64_t seconds) = 0;

  // The run is not brief, so others need not wait for its slot. Call it under no lock.
  virtual void MarkLong() = 0;

  // There was nothing to do: if the job now returns, the run ends as SKIPPED.
  virtual void MarkSkipped() = 0;

  // Both put the run's record, as it is now, into the job's own transaction, so that rows and
  // record commit together. Once a RecordSuccess commits, the run ends as SUCCESS whatever follows.
  virtual void RecordProgress(catalog::Transaction& transaction) = 0;
  virtual void RecordSuccess(catalog::Transaction& transaction) = 0;
};

class Job {
 public:
  virtual ~Job() = default;

  // Returns for success, and throws for failure.
  virtual void Run(RunContext& context) = 0;

  // While true, neither the schedule nor a trigger starts a run. Must not call the scheduler, or
  // throw.
  virtual bool IsPaused() const { return false; }
};

// Ticks fall on `start` and every interval after it. Without a start, the first is one interval
// after the task's creation. Times are microseconds since 1970.
struct Schedule {
  std::optional<int64_t> start;
  int64_t interval_seconds = 1;

  bool operator==(const Schedule&) const = default;
};

// The first tick that is later than `after`.
int64_t NextTick(const Schedule& schedule, int64_t create_time, int64_t after);

// The scheduler stores no tasks: their owners register them again at each start.
struct Task {
  std::string name;
  std::string database;
  std::string definition;   // The statement that a run stands for.
  int64_t create_time = 0;  // Must be the same after a restart.
  std::optional<Schedule> schedule;
  std::shared_ptr<Job> job;
  // It runs when all of these have succeeded since it last started, and since `create_time`.
  std::vector<std::string> after;
  std::string catalog;  // That of `database`.
};

// A statement's first characters, and "..." if it has more.
std::string Abridge(std::string_view text, size_t characters);

struct RunRequest {
  std::shared_ptr<Job> job;  // Null for the task's own.
  std::string definition;    // Empty for the task's own.
  int priority = 0;          // Higher starts first. Scheduled runs have 0.
  // Queued runs of a task with equal keys fold into one, so the key must tell apart jobs that do
  // different things. Scheduled runs have the empty key.
  std::string merge_key;
  bool is_untold = false;  // Nobody is given the run's id before it has ended.
};

}  // namespace freshet::task
