#include "work/round.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/progress.h"
#include "base/spare_thread.h"
#include "base/stop.h"
#include "base/thread_priority.h"
#include "scan/small_chunks.h"
#include "storage/cache/caches.h"
#include "storage/sync_group.h"
#include "storage/waiting.h"

namespace freshet::work {
namespace {

// A piece that still fails at 1/256 of its size has a cause that splitting will not cure.
constexpr int kMostSplits = 8;

// A job that reads more in one round, or takes longer, gives way to others.
constexpr int64_t kBriefInputBytes = int64_t{8} << 20;
constexpr int64_t kBriefMicros = 1'000'000;

constexpr auto kSampleInterval = std::chrono::milliseconds(20);
// Measuring all temporary files after each tiny unit would cost a good part of the unit.
constexpr int64_t kSmallestSampledFile = 16 << 10;

// Building a unit mostly waits for its files' footers, so these need not have a core each.
constexpr int kLeastPlanningThreads = 8;

}  // namespace

Round::Round(Executor& executor, std::vector<Piece> pieces, double share)
    : executor_(executor), share_(share) {
  for (Piece& piece : pieces) {
    queue_.push_back({std::move(piece), 1 / static_cast<double>(pieces.size())});
  }
}

Outcome Round::Run() {
  const std::stop_callback forward(executor_.job_.stop, [this] { abort_.request_stop(); });
  if (executor_.is_spread()) {
    SuperviseSpread();
  } else {
    const ProgressGauge gauge([this] { return progress_.Read(); });
    Supervise();
  }
  if (error_) {
    RemoveFiles(outcome_.files);
    std::rethrow_exception(error_);
  }
  return std::move(outcome_);
}

bool Round::IsOver() const { return running_ == 0 && (error_ || (queue_.empty() && away_ == 0)); }

bool Round::HasWork() const {
  return !landings_.empty() || (!queue_.empty() && away_ + running_ < window_);
}

void Round::SetError(std::exception_ptr error) {
  if (error_) return;
  error_ = std::move(error);
  abort_.request_stop();
  changed_.notify_all();
}

void Round::Supervise() {
  const size_t most_threads =
      std::max(executor_.local_workers_, flights_ ? kLeastPlanningThreads : 1);
  std::optional<Waiting> waiting;
  if (flights_) waiting.emplace();
  std::vector<SpareThread> threads;
  std::unique_lock lock(mutex_);
  do {
    // A lone piece needs only one thread, until it is split.
    while (threads.size() < std::min(most_threads, queue_.size() + running_)) {
      threads.emplace_back(
          [this, activity = Activity::Current(), syncs = storage::SyncGroup::Current()] {
            const ActivityScope working_for(activity);
            const storage::SyncScope sync_scope(syncs);
            Work();
          });
    }
    if (running_ > 0) SampleSpill();
    lock.unlock();
    if (NowMicros() - executor_.started_at_ > kBriefMicros) executor_.workload_->MarkLong();
    if (waiting) WatchCluster(*waiting);
    lock.lock();
  } while (!changed_.wait_for(lock, kSampleInterval, [this] { return IsOver(); }));
  lock.unlock();
  if (waiting) ShowWait(*waiting, "");
}

// Less often when there are thousands of files to measure.
void Round::SampleSpill() {
  const Clock::time_point start = Clock::now();
  if (start < next_sample_) return;
  Usage& usage = executor_.usage_;
  const int64_t bytes = executor_.scratch_.Bytes();
  usage.peak_spill_bytes = std::max(usage.peak_spill_bytes, bytes);
  if (bytes > 0) CountInProfile({"temporary files", bytes, ProfileCounter::Kind::kMostBytes});
  const Clock::duration taken = Clock::now() - start;
  if (taken > kSampleInterval / 20) next_sample_ = start + taken * 20;
}

void Round::Work() {
  const storage::StopScope scope(abort_.get_token());
  const ProfileScope profile(place_);
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return error_ || HasWork() || IsOver(); });
    if (error_ || !HasWork()) return;
    ++running_;
    std::exception_ptr error;
    try {
      if (landings_.empty()) {
        const Attempt attempt = std::move(queue_.front());
        queue_.pop_front();
        lock.unlock();
        Start(attempt);
      } else {
        Landing landing = std::move(landings_.front());
        landings_.pop_front();
        --away_;
        lock.unlock();
        TakeIn(std::move(landing));
      }
    } catch (...) {
      error = std::current_exception();
    }
    lock.lock();
    --running_;
    if (error) SetError(error);
    changed_.notify_all();
  }
}

void Round::Start(const Attempt& attempt) {
  ThrowIfStopped(abort_.get_token());
  const Clock::time_point start = Clock::now();
  bool is_reduced = false;
  try {
    const scan::SmallChunks small(attempt.has_small_chunks);
    Unit unit = InProfileStep("Plan files", attempt.piece.unit);
    if (flights_) {
      StartSpread(attempt, std::move(unit), is_reduced);
    } else {
      RunHere(attempt, unit, is_reduced);
    }
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kDiskFull && !attempt.has_had_full_disk &&
        storage::YieldDiskCache(start)) {
      const std::scoped_lock lock(mutex_);
      queue_.push_front(attempt);
      queue_.front().has_had_full_disk = true;
      return;
    }
    if (error.kind() != ErrorKind::kOutOfMemory) throw;
    Workload& workload = *executor_.workload_;
    workload.RequireRoom();
    if (!is_reduced) {
      return Requeue(attempt, error, executor_.budget_.DescribeMostBytes(workload.terms()));
    }
    CountInProfile({"units retried", 1});
    const std::scoped_lock lock(mutex_);
    queue_.push_front(attempt);
    queue_.front().needs_whole_lease = true;
  }
}

// About what the whole round reads, judging by one unit. Any temporary file may be among it.
int64_t Round::InputBytes(const Attempt& attempt, const Unit& unit) {
  const std::scoped_lock lock(mutex_);
  return static_cast<int64_t>(static_cast<double>(unit.query.input_bytes) / attempt.share) +
         executor_.usage_.peak_spill_bytes;
}

Lease Round::LeaseFor(const Attempt& attempt, const Unit& unit) {
  Workload& workload = *executor_.workload_;
  workload.RequireRoom(unit.query.input_rows);
  const int64_t input_bytes = InputBytes(attempt, unit);
  if (input_bytes > kBriefInputBytes) workload.MarkLong();
  if (workload.is_long()) LowerThreadPriority();
  const bool is_large = attempt.piece.is_large, is_retry = attempt.splits > 0;
  const int workers = executor_.local_workers_;
  LeaseRequest request{.bytes = executor_.most_bytes_ / (is_large ? 1 : workers),
                       // After a failure, one thread gets all the memory.
                       .threads = is_large && !is_retry ? workers : 1,
                       .holder = executor_.job_.name,
                       .stop = abort_.get_token(),
                       .on_wait = executor_.job_.on_wait,
                       .workload = executor_.workload_};
  if (!is_retry && !attempt.needs_whole_lease) request.least_bytes = ReducedLeaseBytes(input_bytes);
  const ProfileStep step("Wait for memory");
  return executor_.budget_.Acquire(request);
}

void Round::RunHere(const Attempt& attempt, const Unit& unit, bool& is_reduced) {
  const Scratch scratch(executor_.scratch_.path());
  const Lease lease = LeaseFor(attempt, unit);
  is_reduced = lease.is_reduced();
  RoundProgress::Part part(progress_, attempt.share);
  Outcome outcome = (attempt.piece.run ? attempt.piece.run : RunUnit)(unit, lease, scratch.path(),
                                                                      abort_.get_token());
  part.Finish();
  executor_.workload_->AddScannedRows(unit.query.input_rows);
  const bool is_worth_sampling = std::ranges::any_of(
      outcome.files, [](const WrittenFile& file) { return file.bytes >= kSmallestSampledFile; });

  const std::scoped_lock lock(mutex_);
  Usage& usage = executor_.usage_;
  usage.peak_resident_bytes = std::max(usage.peak_resident_bytes, lease.peak_resident_bytes());
  if (is_worth_sampling || usage.peak_spill_bytes == 0) SampleSpill();
  Accept(attempt, std::move(outcome));
}

void Round::Accept(const Attempt& attempt, Outcome outcome) {
  std::ranges::move(outcome.files, std::back_inserter(outcome_.files));
  std::ranges::move(outcome.rows, std::back_inserter(outcome_.rows));
  engine::MergeNotes(outcome.notes, outcome_.notes);
  ++executor_.usage_.units;
  executor_.done_ += share_ * attempt.share;
  if (executor_.job_.on_progress) executor_.job_.on_progress(executor_.done_);
}

void Round::Requeue(const Attempt& failed, const Error& error, const std::string& limit) {
  std::vector<Piece> parts;
  if (failed.piece.split && failed.splits < kMostSplits) parts = failed.piece.split();
  const bool was_split = !parts.empty();
  if (!was_split && failed.has_small_chunks) {
    Fail(ErrorKind::kOutOfMemory, "{}. The work cannot be split further to fit {}.", error.what(),
         limit);
  }
  if (!was_split) parts = {failed.piece};
  // Reading few rows at a time is slower, so it waits until all the memory was not enough.
  const bool has_small_chunks = failed.piece.is_large;

  const std::scoped_lock lock(mutex_);
  if (was_split) ++executor_.usage_.units_split;
  CountInProfile({was_split ? "units split" : "units retried", 1});
  for (Piece& part : parts) {
    // If halving did not help once, the cost does not follow the row count.
    part.is_large = failed.piece.is_large || failed.splits > 0 || !was_split;
    queue_.push_front({std::move(part), failed.share / static_cast<double>(parts.size()),
                       failed.splits + 1, has_small_chunks});
  }
}

}  // namespace freshet::work
