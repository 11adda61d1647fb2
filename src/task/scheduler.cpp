#include "task/scheduler.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "base/calendar.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/random.h"
#include "base/shutdown.h"
#include "base/stop.h"
#include "base/strings.h"
#include "catalog/builtin_catalog.h"
#include "storage/waiting.h"
#include "task/followers.h"
#include "task/history.h"
#include "task/roster.h"
#include "task/timetable.h"

namespace freshet::task {

using catalog::RunFilter;
using catalog::RunRecord;
using catalog::RunState;

namespace {

using Lock = std::unique_lock<std::mutex>;

// How many finished runs can still be waited for.
constexpr size_t kRecentRuns = 1000;

// The timer sleeps no longer than this, so that it notices when the wall clock is set.
constexpr int64_t kMaxSleepMicros = 10 * kMicrosPerSecond;
constexpr int64_t kRetryMicros = 1'000'000;

std::optional<Error> RunJob(Job& job, Run& context) {
  const ActivityScope working_for(&context.activity());
  try {
    ThrowIfStopped(context.stop());
    const storage::StopScope scope(context.stop());
    job.Run(context);
    return std::nullopt;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return Error(ErrorKind::kOutOfMemory, "The run ran out of memory");
  } catch (const std::exception& error) {
    return Error(ErrorKind::kInternal, Format("Internal error: {}", error.what()));
  }
}

// A job's stop callbacks run here, so the scheduler's mutex must not be held.
void RequestStops(std::vector<std::stop_source>& sources, Lock& lock) {
  lock.unlock();
  for (std::stop_source& source : sources) source.request_stop();
  lock.lock();
}

}  // namespace

// Records are written under the mutex, so that they reach the disk in the order of their states.
class Scheduler::State {
 public:
  State(catalog::Store& store, const SchedulerOptions& options)
      : owner_of_(options.owner_of),
        history_(store, options.history_limit),
        tasks_(options.run_schedules),
        roster_(options.max_running) {
    const Lock lock(mutex_);
    StaffSlots();
    threads_.emplace_back([this](const std::stop_token& stop) { KeepTime(stop); });
  }

  void Put(Task task) {
    const Lock lock(mutex_);
    const std::string name = task.name;
    tasks_.Put(std::move(task), LastScheduledTime(name));
    if (tasks_.runs_schedules()) FollowIfDue(*tasks_.Find(name), RunRecord{});
    WakeTimer();
  }

  void Remove(const std::string& task_name) {
    Lock lock(mutex_);
    if (!tasks_.Remove(task_name)) return;
    Cancel(lock, task_name, "The run was cancelled because its task was dropped", /*wait=*/true);
    roster_.Forget(task_name);
    history_.MarkTaskRemoved(task_name);
  }

  std::string Submit(const std::string& task_name, RunRequest request) {
    const Lock lock(mutex_);
    return Enqueue(TaskToRun(task_name), std::move(request), /*is_scheduled=*/false);
  }

  void RunFirst(RunContext& owner, const std::vector<Prerequisite>& runs,
                const std::function<void()>& on_start) {
    WithClaim(owner, runs, [&](Lock& lock, Claims::Claim& claim) {
      lock.unlock();
      on_start();
      lock.lock();
      for (const Prerequisite& run : runs) {
        ThrowIfStopped(owner.stop());
        try {
          RunFor(owner, run, lock);
        } catch (const Error& error) {
          Fail(error.kind(), "It needed {}, which failed: {}", run.label, error.what());
        }
        claim.tasks.erase(run.task_name);
      }
    });
  }

  std::string RunWithin(RunContext& owner, const Prerequisite& run) {
    std::string query_id;
    WithClaim(owner, {run},
              [&](Lock& lock, Claims::Claim&) { query_id = RunFor(owner, run, lock); });
    return query_id;
  }

  void Save(const RunContext& run) {
    const Lock lock(mutex_);
    history_.Put(roster_.RecordOf(run.task_name()).value());
  }

  void Trigger(const std::string& task_name) {
    const Lock lock(mutex_);
    if (const Task* task = tasks_.Find(task_name)) EnqueueUnasked(*task, /*is_scheduled=*/false);
  }

  void Wait(const std::string& query_id, const std::stop_token& stop) {
    Lock lock(mutex_);
    const auto found = waitable_.find(query_id);
    if (found == waitable_.end())
      Fail(ErrorKind::kInvalid, "No recent run has the id {}", query_id);
    const RunPtr run = found->second;
    const Waiting waiting(Format("run {} of task {}", run->query_id(), run->task_name()));
    if (!changed_.wait(lock, stop, [&] { return !roster_.Contains(run); })) {
      if (shared_ids_.contains(run->query_id())) {
        Fail(ErrorKind::kCancelled, "The wait was cancelled, but run {} goes on", run->query_id());
      }
      CancelOne(lock, run, "The run was cancelled with the statement that waited for it");
    }
    if (const std::optional<Error> failure = run->failure()) throw Error(*failure);
  }

  int Cancel(const std::string& task_name, bool wait, const std::string& reason) {
    Lock lock(mutex_);
    return Cancel(lock, task_name, reason, wait);
  }

  void Drain(const std::stop_token& stop) {
    Lock lock(mutex_);
    if (!changed_.wait(lock, stop, [&] { return roster_.empty(); })) ThrowIfStopped(stop);
  }

  void Shutdown() {
    Lock lock(mutex_);
    is_shut_down_ = true;
    Cancel(lock, std::nullopt, kShutdownCause, /*wait=*/true);
  }

  void Abandon() {
    Lock lock(mutex_);
    is_shut_down_ = true;
    Cancel(lock, std::nullopt, kShutdownCause, /*wait=*/false);
    for (const auto& [name, run] : roster_.running()) {
      if (const std::optional<RunRecord> record = run->Abandoned()) history_.Put(*record);
    }
  }

  std::vector<Task> Tasks() {
    const Lock lock(mutex_);
    return tasks_.All();
  }

  std::vector<RunRecord> Runs(const catalog::RunChoice& choice) {
    const Lock lock(mutex_);
    std::map<int64_t, RunRecord> records = history_.All(choice);
    for (const RunRecord& record : roster_.Records()) {
      if (choice.Covers(record)) records[record.sequence] = record;
    }

    std::vector<RunRecord> newest_first;
    newest_first.reserve(records.size());
    for (auto it = records.rbegin(); it != records.rend(); ++it) {
      newest_first.push_back(std::move(it->second));
    }
    return newest_first;
  }

  std::optional<RunRecord> LatestRun(const std::string& task_name) {
    const Lock lock(mutex_);
    return roster_.RecordOf(task_name).or_else(
        [&] { return history_.Latest(task_name, RunFilter::kNotMerged); });
  }

  const Tally& tally() const { return history_.tally(); }

 private:
  // Calls `work` once the owner has the sole use of the runs' tasks.
  void WithClaim(RunContext& owner, const std::vector<Prerequisite>& runs,
                 const std::function<void(Lock&, Claims::Claim&)>& work) {
    Lock lock(mutex_);
    std::set<std::string> tasks;
    for (const Prerequisite& run : runs) tasks.insert(run.task_name);
    const auto release = [&](const Claims::Claim* claim) {
      if (!lock) lock.lock();
      roster_.claims().Remove(*claim);
      changed_.notify_all();
      owner.SetWaiting("");
    };
    const std::unique_ptr<Claims::Claim, decltype(release)> claim(
        &roster_.claims().Add(owner.task_name(), std::move(tasks)), release);
    changed_.notify_all();

    owner.SetWaiting("other runs to end, before " +
                     Join(runs, " and ", [](const Prerequisite& run) { return run.label; }));
    claim->is_granted = changed_.wait(lock, owner.stop(), [&] { return roster_.MayGrant(*claim); });
    ThrowIfStopped(owner.stop());
    work(lock, *claim);
  }

  // All that follows requires the mutex, except for the two thread bodies.

  const Task& TaskToRun(const std::string& task_name) const {
    if (is_shut_down_) Fail(ErrorKind::kCancelled, "The server is shutting down");
    const Task* task = tasks_.Find(task_name);
    if (!task) Fail(ErrorKind::kInvalid, "Unknown task '{}'", task_name);
    return *task;
  }

  std::string RunFor(RunContext& owner, const Prerequisite& first, Lock& lock) {
    const Task& task = TaskToRun(first.task_name);
    const RunPtr run = NewRun(NewRecord(task, first.request, /*is_scheduled=*/false));
    owner.SetWaiting(Format("{}, in run {}", first.label, run->query_id()));
    const std::stop_callback stop_too(owner.stop(), [&] {
      run->PrepareStop(Format("The run was cancelled with run {}", owner.query_id()))
          .request_stop();
    });
    Execute(run, first.request.job ? first.request.job : task.job, lock);
    if (const std::optional<Error> failure = run->failure()) throw Error(*failure);
    return run->query_id();
  }

  // The task is stored by now, so it must get its schedule even if the history is out of reach.
  int64_t LastScheduledTime(const std::string& name) {
    try {
      return history_.Latest(name, RunFilter::kStartedOnSchedule).value_or(RunRecord{}).create_time;
    } catch (const Error& error) {
      Log(LogLevel::kWarning,
          Format("The schedule of '{}' counts from now. {}", name, error.what()));
      return NowMicros();
    }
  }

  void FollowIfDue(const Task& task, const RunRecord& just_succeeded) {
    try {
      const bool is_due = IsDueToFollow(task, just_succeeded, history_, roster_);
      undecided_followers_.erase(task.name);
      if (is_due) EnqueueUnasked(task, /*is_scheduled=*/false);
    } catch (const Error& error) {
      if (!undecided_followers_.insert(task.name).second) return;
      Log(LogLevel::kWarning,
          Format("Cannot tell yet whether '{}' is due. {}", task.name, error.what()));
      WakeTimer();
    }
  }

  void DecideFollowers() {
    std::erase_if(undecided_followers_,
                  [&](const std::string& name) { return !tasks_.Find(name); });
    for (const std::string& name : std::set(undecided_followers_)) {
      FollowIfDue(*tasks_.Find(name), RunRecord{});
    }
  }

  RunRecord NewRecord(const Task& task, const RunRequest& request, bool is_scheduled) {
    return {.sequence = history_.NextSequence(),
            .query_id = RandomUuid(),
            .task_name = task.name,
            .database = task.database,
            .definition = request.definition.empty() ? task.definition : request.definition,
            .is_scheduled = is_scheduled,
            .create_time = NowMicros(),
            .catalog = task.catalog};
  }

  RunPtr NewRun(const RunRecord& record) {
    const auto on_deadline = [this] {
      const Lock lock(mutex_);
      WakeTimer();
    };
    const auto on_long = [this, task_name = record.task_name] {
      const Lock lock(mutex_);
      roster_.NoteLong(task_name);
      StaffSlots();
      changed_.notify_all();
    };
    const auto run = std::make_shared<Run>(record, on_deadline, on_long);
    if (owner_of_) run->AuditAs(owner_of_(*tasks_.Find(record.task_name)));
    return waitable_[record.query_id] = run;
  }

  void StaffSlots() {
    for (; workers_ < roster_.Slots(/*is_brief=*/true); ++workers_) {
      threads_.emplace_back([this](const std::stop_token& stop) { Work(stop); });
    }
  }

  std::string Enqueue(const Task& task, RunRequest request, bool is_scheduled) {
    RunRecord record = NewRecord(task, request, is_scheduled);
    if (Roster::Queued* survivor = roster_.FindQueued(task.name, request.merge_key)) {
      survivor->request.priority = std::max(survivor->request.priority, request.priority);
      record.state = RunState::kMerged;
      record.finish_time = record.create_time;
      record.extra_message = Format(R"({{"mergedInto":"{}"}})", survivor->run->query_id());
      waitable_[record.query_id] = survivor->run;
      shared_ids_.insert(survivor->run->query_id());
      Retire(record);
      return record.query_id;
    }
    if (!request.job) request.job = task.job;
    const bool is_untold = request.is_untold;
    roster_.Enqueue(NewRun(record), std::move(request));
    // The start of a run writes the history anyway.
    if (is_untold && roster_.HasNext()) {
      history_.PutWithNext(record);
    } else {
      history_.Put(record);
    }
    changed_.notify_all();
    return record.query_id;
  }

  // If its run is queued already this leaves no record, or it would flood the history.
  void EnqueueUnasked(const Task& task, bool is_scheduled) {
    if (const Roster::Queued* queued = roster_.FindQueued(task.name, "")) {
      shared_ids_.insert(queued->run->query_id());
    } else if (!is_shut_down_ && !IsShuttingDown() && !task.job->IsPaused()) {
      Enqueue(task, {.is_untold = true}, is_scheduled);
    }
  }

  // Stores a run's last record.
  void Retire(const RunRecord& record) {
    history_.Put(record);
    shared_ids_.erase(record.query_id);
    retired_ids_.push_back(record.query_id);
    if (retired_ids_.size() > kRecentRuns) {
      waitable_.erase(retired_ids_.front());
      retired_ids_.pop_front();
    }
    changed_.notify_all();
  }

  void CancelOne(Lock& lock, const RunPtr& run, const std::string& reason) {
    if (roster_.Dequeue(run)) return Retire(run->Finish(Error(ErrorKind::kCancelled, reason)));
    std::vector<std::stop_source> sources = {run->PrepareStop(reason)};
    RequestStops(sources, lock);
    changed_.wait(lock, [&] { return !roster_.Contains(run); });
  }

  // Without a name, cancels the runs of every task.
  int Cancel(Lock& lock, const std::optional<std::string>& task_name, const std::string& reason,
             bool wait) {
    const std::vector<RunPtr> dequeued = roster_.TakeQueued(task_name);
    for (const RunPtr& run : dequeued) Retire(run->Finish(Error(ErrorKind::kCancelled, reason)));

    std::vector<RunPtr> stopping;
    std::vector<std::stop_source> sources;
    for (const auto& [name, run] : roster_.running()) {
      if (task_name && name != *task_name) continue;
      stopping.push_back(run);
      sources.push_back(run->PrepareStop(reason));
    }
    RequestStops(sources, lock);
    if (wait) {
      const Waiting waiting("the cancelled runs to stop");
      for (const RunPtr& run : stopping)
        changed_.wait(lock, [&] { return !roster_.Contains(run); });
    }
    return static_cast<int>(dequeued.size() + stopping.size());
  }

  void Work(const std::stop_token& stop) {
    Lock lock(mutex_);
    while (changed_.wait(lock, stop, [&] { return roster_.HasNext(); })) {
      Roster::Queued next = roster_.TakeNext();
      Execute(next.run, std::move(next.request.job), lock);
    }
  }

  void Execute(const RunPtr& run, std::shared_ptr<Job> job, Lock& lock) {
    roster_.NoteStart(run);
    changed_.notify_all();  // A claim may have stood back for a run that now lacks a slot.
    history_.Put(run->Start());

    lock.unlock();
    const std::optional<Error> error = RunJob(*job, *run);
    job.reset();
    lock.lock();

    roster_.NoteEnd(*run);
    const RunRecord record = run->Finish(error);
    Retire(record);
    if (run->failure()) return;
    for (const Task* follower : tasks_.FollowersOf(run->task_name()))
      FollowIfDue(*follower, record);
  }

  void WakeTimer() {
    is_timer_stale_ = true;
    changed_.notify_all();
  }

  void KeepTime(const std::stop_token& stop) {
    Lock lock(mutex_);
    while (!stop.stop_requested()) {
      is_timer_stale_ = false;
      DecideFollowers();
      const int64_t now = NowMicros();
      const int64_t longest = undecided_followers_.empty() ? kMaxSleepMicros : kRetryMicros;
      int64_t wake = tasks_.Tick(now, now + longest, [&](const Task& task) {
        EnqueueUnasked(task, /*is_scheduled=*/true);
      });
      std::vector<std::stop_source> overdue;
      for (const auto& [name, run] : roster_.running()) {
        const std::optional<int64_t> deadline = run->deadline();
        if (!deadline) continue;
        if (*deadline > now) {
          wake = std::min(wake, *deadline);
        } else {
          overdue.push_back(run->PrepareStop(
              Format("The run was cancelled at its timeout of {} s", run->timeout_seconds())));
        }
      }
      RequestStops(overdue, lock);
      changed_.wait_for(lock, stop, std::chrono::microseconds(wake - NowMicros()),
                        [&] { return is_timer_stale_; });
    }
  }

  const std::function<std::string(const Task&)> owner_of_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  History history_;
  Timetable tasks_;
  Roster roster_;
  std::map<std::string, RunPtr> waitable_;  // By query id. A merged id leads to the survivor.
  std::deque<std::string> retired_ids_;
  std::set<std::string> shared_ids_;  // Of unfinished runs that stand for more than one request.
  std::set<std::string> undecided_followers_;  // The history could not be read for them.
  size_t workers_ = 0;
  bool is_timer_stale_ = false;
  bool is_shut_down_ = false;
  std::vector<std::jthread> threads_;  // Last, so that they end first.
};

Scheduler::Scheduler(catalog::BuiltinCatalog& catalog, const SchedulerOptions& options)
    : state_(std::make_unique<State>(catalog.store(), options)) {}

Scheduler::~Scheduler() { Shutdown(); }

void Scheduler::Put(Task task) { state_->Put(std::move(task)); }

void Scheduler::Remove(const std::string& task_name) { state_->Remove(task_name); }

std::string Scheduler::Submit(const std::string& task_name, RunRequest request) {
  return state_->Submit(task_name, std::move(request));
}

void Scheduler::Trigger(const std::string& task_name) { state_->Trigger(task_name); }

void Scheduler::RunFirst(RunContext& owner, const std::vector<Prerequisite>& runs,
                         const std::function<void()>& on_start) {
  state_->RunFirst(owner, runs, on_start);
}

std::string Scheduler::RunWithin(RunContext& owner, const Prerequisite& run) {
  return state_->RunWithin(owner, run);
}

void Scheduler::Save(const RunContext& run) { state_->Save(run); }

void Scheduler::Wait(const std::string& query_id, const std::stop_token& stop) {
  state_->Wait(query_id, stop);
}

int Scheduler::Cancel(const std::string& task_name, bool wait, const std::string& reason) {
  return state_->Cancel(task_name, wait, reason);
}

void Scheduler::Drain(const std::stop_token& stop) { state_->Drain(stop); }

void Scheduler::Shutdown() { state_->Shutdown(); }

void Scheduler::Abandon() { state_->Abandon(); }

const Tally& Scheduler::tally() const { return state_->tally(); }

std::vector<Task> Scheduler::Tasks() const { return state_->Tasks(); }

std::vector<RunRecord> Scheduler::Runs(const catalog::RunChoice& choice) const {
  return state_->Runs(choice);
}

std::optional<RunRecord> Scheduler::LatestRun(const std::string& task_name) const {
  return state_->LatestRun(task_name);
}

}  // namespace freshet::task
