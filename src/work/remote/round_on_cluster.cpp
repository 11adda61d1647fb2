#include <algorithm>
#include <utility>

#include "base/log.h"
#include "base/progress.h"
#include "base/stop.h"
#include "work/remote/placement.h"
#include "work/round.h"

namespace freshet::work {
namespace {

// A piece that loses more workers than this is probably what kills them.
constexpr int kMostLosses = 5;

constexpr auto kWatchInterval = std::chrono::milliseconds(250);
// Every attempt queues for a moment, which is not worth showing.
constexpr auto kShortestShownStall = std::chrono::milliseconds(500);

std::string CauseOf(const AttemptEnd& end) {
  return end.error ? end.error->what() : "It gave no answer";
}

// It ended like a lost one, but only because it needs other credentials.
bool WasRefused(const AttemptEnd& end) {
  return end.error && end.error->kind() != ErrorKind::kUnavailable;
}

}  // namespace

void Round::SuperviseSpread() {
  const ProfileStep step("Spread over Ray");
  place_ = ProfilePlace::OfThisThread();
  Flights flights(executor_.placement_->cluster());
  flights_ = &flights;
  window_ = executor_.placement_->Window();
  const ProgressGauge gauge([&] {
    const double done = progress_.Read().value_or(0) + flights.Progress();
    return done > 0 ? std::optional(done) : std::nullopt;
  });
  Supervise();
  if (!error_) return;

  // A lost cluster may leave workers running, although their attempts have ended.
  executor_.placement_->cluster().folders().ExpectStrays();
  flights.Abandon();
  for (Landing& landing : landings_) {
    CountRemote(landing);
    outcome_.files.append_range(landing.end.outcome.files);
  }
}

// No thread waits for an attempt on the cluster, so none would notice these by itself.
void Round::WatchCluster(Waiting& waiting) {
  try {
    ThrowIfStopped(abort_.get_token());
    if (Clock::now() < next_watch_) return;
    next_watch_ = Clock::now() + kWatchInterval;
    const Placement& placement = *executor_.placement_;
    const std::optional<Flights::Stall> stall = flights_->FindStall();
    ShowWait(waiting, stall && stall->time >= kShortestShownStall ? stall->reason : "");
    const std::chrono::seconds timeout = placement.options().queue_timeout;
    if (stall && timeout.count() > 0 &&
        std::min(stall->time, placement.cluster().IdleTime()) > timeout) {
      Fail(ErrorKind::kUnavailable,
           "Ray started no unit within the ray_queue_timeout of {} s. They waited for {}",
           timeout.count(), stall->reason);
    }
    const int window = placement.Window();
    const std::scoped_lock lock(mutex_);
    if (window > std::exchange(window_, window)) changed_.notify_all();
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    SetError(std::current_exception());
  }
}

void Round::ShowWait(Waiting& waiting, const std::string& reason) {
  if (reason == wait_) return;
  waiting.Set(wait_ = reason);
  if (executor_.job_.on_wait) executor_.job_.on_wait(reason);
}

void Round::StartSpread(const Attempt& attempt, Unit unit, bool& is_reduced) {
  const UnitFiles files = FilesOf(unit);
  const std::optional<std::string> unshared = executor_.placement_->FindUnshared(files);
  // One that touches no file only computes a few constants.
  const bool is_trivial = files.parquet.empty() && files.others.empty() && files.folder.empty();
  if (!unshared && !is_trivial) return Submit(attempt, std::move(unit));
  if (unshared) {
    const std::scoped_lock lock(mutex_);
    if (executor_.unshared_.empty()) {
      executor_.unshared_ = *unshared;
      executor_.Explain();
    }
  }
  const ProfileStep step(unshared ? "Run here, for files that workers cannot reach"
                                  : "Run here, as no file is read");
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return running_here_ < executor_.local_workers_; });
  ++running_here_;
  lock.unlock();
  std::exception_ptr error;
  try {
    RunHere(attempt, unit, is_reduced);
  } catch (...) {
    error = std::current_exception();
  }
  lock.lock();
  --running_here_;
  changed_.notify_all();
  if (error) std::rethrow_exception(error);
}

void Round::Submit(const Attempt& attempt, Unit unit) {
  using enum Placement::Size;
  const int64_t rows = unit.query.input_rows;
  const auto size = !attempt.piece.is_large ? kOrdinary : attempt.splits == 0 ? kLarge : kAllMemory;
  const Assignment assignment =
      executor_.placement_->Assign(std::move(unit), size, executor_.job_.name);
  {
    const std::scoped_lock lock(mutex_);
    executor_.workload_->RequireRoom(rows_away_ + rows);
    rows_away_ += rows;
    ++away_;
  }
  const auto land = [this, attempt, rows, bytes = assignment.memory_bytes](AttemptEnd end) {
    const std::scoped_lock lock(mutex_);
    landings_.push_back({attempt, rows, bytes, std::move(end)});
    changed_.notify_all();
  };
  try {
    flights_->Submit(assignment, attempt.share, land);
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    rows_away_ -= rows;
    --away_;
    throw;
  }
}

void Round::TakeIn(Landing landing) {
  CountRemote(landing);
  AttemptEnd& end = landing.end;
  if (end.kind == AttemptEnd::Kind::kDone) {
    progress_.AddDone(landing.attempt.share);
    const std::scoped_lock lock(mutex_);
    Accept(landing.attempt, std::move(end.outcome));
  }
  executor_.workload_->RequireRoom();
  if (end.kind == AttemptEnd::Kind::kDone) return;
  if (end.kind == AttemptEnd::Kind::kLost) return SendAgain(std::move(landing.attempt), end);

  const Error error = end.error.value_or(Error(ErrorKind::kInternal, CauseOf(end)));
  if (error.kind() == ErrorKind::kOutOfMemory) {
    return Requeue(landing.attempt, error,
                   executor_.placement_->DescribeMemory(landing.memory_bytes));
  }
  // These may be about the worker's own disk.
  const bool is_of_node = error.kind() == ErrorKind::kDiskFull || error.kind() == ErrorKind::kIo;
  if (is_of_node && !end.node.empty()) {
    Fail(error.kind(), "{} (on the Ray node {})", error.what(), end.node);
  }
  throw Error(error);
}

void Round::CountRemote(const Landing& landing) {
  using enum ProfileCounter::Kind;
  const AttemptEnd& end = landing.end;
  const bool is_done = end.kind == AttemptEnd::Kind::kDone;
  int64_t exchanged = 0;
  for (const WrittenFile& file : end.outcome.files) {
    if (executor_.placement_->IsTemporary(file)) exchanged += file.bytes;
  }
  executor_.placement_->cluster().CountExchanged(exchanged);
  executor_.workload_->AddCpuTime(end.cpu_micros);

  // A node of its own keeps the workers' memory out of this process's peaks.
  ProfileNode node{.name = "On workers", .runs = 1, .failures = !is_done, .children = end.steps};
  for (const ProfileCounter& counter :
       {ProfileCounter{"exchanged", exchanged, kBytes},
        ProfileCounter{"storage requests", end.traffic.requests},
        ProfileCounter{"CPU ms", end.cpu_micros / 1000},
        ProfileCounter{"resident", end.peak_resident_bytes, kMostBytes}}) {
    if (counter.value > 0) node.counters.push_back(counter);
  }
  place_.Add(node);

  const std::scoped_lock lock(mutex_);
  rows_away_ -= landing.input_rows;
  if (is_done) executor_.workload_->AddScannedRows(landing.input_rows);
  RemoteUsage& usage = executor_.usage_.remote;
  usage.units += is_done;
  usage.units_lost += end.kind == AttemptEnd::Kind::kLost && !WasRefused(end);
  usage.exchanged_bytes += exchanged;
  usage.cpu_micros += end.cpu_micros;
  usage.requests += end.traffic.requests;
  usage.peak_resident_bytes = std::max(usage.peak_resident_bytes, end.peak_resident_bytes);
  if (!end.node.empty()) usage.nodes.insert(end.node);
}

void Round::SendAgain(Attempt attempt, const AttemptEnd& end) {
  CountInProfile({WasRefused(end) ? "units retried" : "units lost", 1});
  if (++attempt.losses > kMostLosses) {
    if (end.error && WasRefused(end)) throw Error(*end.error);
    Fail(ErrorKind::kUnavailable, "A unit lost its Ray worker {} times. The last time: {}",
         attempt.losses, CauseOf(end));
  }
  // A lost node takes many units with it.
  if (!WasRefused(end) && !has_logged_loss_.test_and_set()) {
    Log(LogLevel::kWarning, Format("A unit of {} lost its Ray worker, and runs again: {}",
                                   executor_.job_.name, CauseOf(end)));
  }
  const std::scoped_lock lock(mutex_);
  queue_.push_front(std::move(attempt));
}

}  // namespace freshet::work
