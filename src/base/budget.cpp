#include "base/budget.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "base/activity.h"
#include "base/ceiling.h"
#include "base/clock.h"
#include "base/cpu_meter.h"
#include "base/idle_memory.h"
#include "base/lease_ledger.h"
#include "base/log.h"
#include "base/machine.h"
#include "base/stop.h"
#include "base/strings.h"

namespace freshet {
namespace {

constexpr int64_t kMegabyte = int64_t{1} << 20;

// Grows after start-up outside any lease: library code paged in, stacks, plans and file lists.
constexpr int64_t kLaterOverhead = 48 * kMegabyte;
constexpr int64_t kMostIdleMemory = 64 * kMegabyte;
constexpr int64_t kSmallestShortShare = 32 * kMegabyte;
constexpr int64_t kSmallestHeavyShare = 64 * kMegabyte;
constexpr int64_t kSmallestLease = 8 * kMegabyte;
constexpr auto kWatchInterval = std::chrono::milliseconds(5);
constexpr auto kLongestWaitToShrink = std::chrono::seconds(3);

struct BudgetShares {
  int64_t idle, total, heavy;
};

BudgetShares DivideLimit(int64_t limit_bytes, int64_t overhead) {
  const int64_t idle = std::min(limit_bytes / 64, kMostIdleMemory);
  const int64_t total = limit_bytes - limit_bytes / 16 - idle - overhead;
  const int64_t heavy = total - std::max(kSmallestShortShare, total / 8);
  if (heavy < kSmallestHeavyShare) {
    const int64_t needed = (overhead + kSmallestShortShare + kSmallestHeavyShare) * 64 / 59;
    Fail(ErrorKind::kInvalid, "A memory limit of {} is too small: Freshet needs at least {}",
         FormatBytes(limit_bytes), FormatBytes(needed + kMegabyte));
  }
  return {idle, total, heavy};
}

}  // namespace

struct Budget::State {
  using Entry = LeaseLedger::Entry;
  using Lock = std::unique_lock<std::mutex>;

  explicit State(int threads) : ledger(0, 0, threads) {}

  void SetLimit(int64_t limit) {
    const BudgetShares shares = DivideLimit(limit, overhead_bytes);
    limit_bytes = limit;
    ledger.Resize(shares.total, shares.heavy);
    SetResidentCeiling(limit - limit / 20);
    SetIdleMemoryAllowance(shares.idle);
  }

  // Leases were sized for the present limit, so they must all have ended.
  void PrepareToShrink(Lock& lock, int64_t limit) {
    Revoke(lock, [](const Entry& each) { return each->is_borrowed; });
    const auto is_idle = [&] { return ledger.granted().empty() && ledger.queue().empty(); };
    if (!changed.wait_for(lock, kLongestWaitToShrink, is_idle)) {
      Fail(ErrorKind::kConflict,
           "The memory limit can be lowered only while no work holds memory, and {} does",
           (ledger.granted().empty() ? ledger.queue() : ledger.granted()).front()->holder);
    }
    const int64_t resident = ResidentBytes();
    if (resident > limit - DivideLimit(limit, overhead_bytes).heavy) {
      Fail(ErrorKind::kInvalid, "A memory limit of {} is too small: the idle process has {}",
           FormatBytes(limit), FormatBytes(resident));
    }
  }

  // Holders answer in this thread, which may need the mutex.
  void Revoke(Lock& lock, bool (*is_chosen)(const Entry&)) const {
    std::vector<Entry> chosen;
    std::ranges::copy_if(ledger.granted(), std::back_inserter(chosen), is_chosen);
    if (chosen.empty()) return;
    lock.unlock();
    for (const Entry& entry : chosen) entry->revoke.request_stop();
    lock.lock();
  }

  std::optional<Allotment> BestOffer(const LeaseRecord& entry) const {
    return ledger.Offer(entry).or_else([&] { return ledger.ReducedOffer(entry); });
  }

  // Gives nothing if it was stopped.
  std::optional<Allotment> Await(Lock& lock, const LeaseRecord& entry,
                                 const LeaseRequest& request) {
    Waiting waiting(ledger.DescribeWait(entry));
    if (request.on_wait) {
      const std::string reason = ledger.DescribeWait(entry);
      lock.unlock();
      request.on_wait(reason);
      lock.lock();
    }
    std::optional<Allotment> offer;
    changed.wait(lock, request.stop, [&] {
      offer = BestOffer(entry);
      if (!offer) waiting.Set(ledger.DescribeWait(entry));
      return offer.has_value();
    });
    return offer;
  }

  // DuckDB's own limit is approximate, so the resident size is what gets enforced.
  void Watch(const std::stop_token& stop) {
    const std::list<Entry>& granted = ledger.granted();
    CpuMeter meter;
    Lock lock(mutex);
    while (changed.wait(lock, stop, [&] { return !granted.empty(); }) && !stop.stop_requested()) {
      const int64_t danger_bytes = limit_bytes - limit_bytes / 14;
      const int64_t resident = ResidentBytes();
      for (const Entry& grant : granted) {
        grant->peak_resident_bytes = std::max(grant->peak_resident_bytes.load(), resident);
      }
      // Of equals this is the newest, which has the least work to lose.
      const Entry largest =
          *std::ranges::max_element(granted, {}, [](const Entry& each) { return each->has.bytes; });
      meter.Sample(granted);
      Revoke(lock, [](const Entry& each) { return each->workload->IsOutOfCpuTime(); });
      lock.unlock();
      if (resident > danger_bytes && !largest->revoke.stop_requested()) {
        DropIdleMemory();
        ReleaseFreeMemory();
        if (ResidentBytes() > danger_bytes) {
          Log(LogLevel::kWarning, Format("{} is resident, near the memory limit: interrupting {}",
                                         FormatBytes(resident), largest->holder));
          largest->revoke.request_stop();
        }
      }
      std::this_thread::sleep_for(kWatchInterval);
      lock.lock();
    }
  }

  std::atomic<int64_t> limit_bytes = 0;
  const int64_t overhead_bytes = ResidentBytes() + kLaterOverhead;

  std::mutex mutex;
  std::condition_variable_any changed;
  LeaseLedger ledger;  // Asking for its sizes needs no lock.
  std::jthread watchdog;
};

Budget::Budget(int64_t limit_bytes, int threads) {
  TuneAllocator();
  state_ = std::make_unique<State>(std::max(threads, 1));
  state_->SetLimit(limit_bytes);
  state_->watchdog = std::jthread([this](const std::stop_token& stop) { state_->Watch(stop); });
}

Budget::~Budget() {
  state_->watchdog.request_stop();
  state_->watchdog.join();
  SetResidentCeiling(0);
  SetIdleMemoryAllowance(0);
  DropIdleMemory();
}

void Budget::Resize(int64_t limit_bytes) {
  DivideLimit(limit_bytes, state_->overhead_bytes);
  const bool shrinks = limit_bytes < state_->limit_bytes;
  if (shrinks) {
    DropIdleMemory();
    ReleaseFreeMemory();
  }
  std::unique_lock lock(state_->mutex);
  if (shrinks) state_->PrepareToShrink(lock, limit_bytes);
  state_->SetLimit(limit_bytes);
  state_->changed.notify_all();
}

Lease Budget::Acquire(const LeaseRequest& request) {
  State& state = *state_;
  request.workload->RequireRoom();
  if (const WorkLimit limit = state.ledger.MostBytes(request.workload->terms());
      limit.most < kSmallestLease) {
    Fail(ErrorKind::kOutOfMemory, "Out of memory: any work needs {}", FormatBytes(kSmallestLease));
  }
  auto grant = std::make_shared<LeaseRecord>();
  grant->workload = request.workload;
  grant->holder = request.holder;
  grant->wanted = {request.is_short ? Allotment::Kind::kShort : Allotment::Kind::kHeavy,
                   request.bytes, request.threads};
  grant->least_bytes = request.least_bytes;
  grant->since = NowMicros();
  grant->peak_resident_bytes = ResidentBytes();

  std::unique_lock lock(state.mutex);
  state.ledger.Enqueue(grant);
  std::optional<Allotment> offer = state.ledger.Offer(*grant);
  if (!offer) {
    state.Revoke(lock, [](const State::Entry& each) { return each->is_borrowed; });
    offer = state.BestOffer(*grant);
  }
  const bool waits = !offer;
  if (waits) offer = state.Await(lock, *grant, request);
  if (offer) {
    state.ledger.Grant(grant, *offer);
    grant->since = NowMicros();
    CpuMeter::Start(*grant);
  } else {
    state.ledger.Remove(grant);
  }
  state.changed.notify_all();
  lock.unlock();

  if (waits && request.on_wait) request.on_wait("");
  if (!offer) ThrowIfStopped(request.stop);
  return {this, std::move(grant)};
}

Lease Budget::Borrow(std::string holder) {
  auto grant = std::make_shared<LeaseRecord>();
  grant->workload = Workload::Current();
  grant->holder = std::move(holder);
  grant->is_borrowed = true;
  grant->since = NowMicros();
  const std::scoped_lock lock(state_->mutex);
  state_->ledger.Grant(grant, {.bytes = state_->ledger.IdleBytes(*grant->workload), .threads = 0});
  return {this, std::move(grant)};
}

int64_t Budget::limit_bytes() const { return state_->limit_bytes; }
int Budget::threads() const { return state_->ledger.threads(); }
int64_t Budget::heavy_bytes() const { return state_->ledger.heavy_bytes(); }
int64_t Budget::total_bytes() const { return state_->ledger.total_bytes(); }
int Budget::MostThreads(const WorkTerms& terms) const { return state_->ledger.MostThreads(terms); }

int64_t Budget::MostBytes(const WorkTerms& terms) const {
  return std::max(state_->ledger.MostBytes(terms).most, kSmallestLease);
}

std::string Budget::DescribeMostBytes(const WorkTerms& terms) const {
  const WorkLimit limit = state_->ledger.MostBytes(terms);
  return (limit.name.empty()
              ? Format("the memory limit of {}", FormatBytes(limit_bytes()))
              : Format("the {} that {} allows", FormatBytes(limit.most), limit.name)) +
         (terms.may_spill ? "" : " while enable_spill is off");
}

std::vector<LeaseInfo> Budget::Leases() const {
  std::vector<LeaseInfo> leases;
  const auto add = [&](const LeaseRecord& entry, const Allotment& allotment, std::string reason) {
    leases.push_back({.holder = entry.holder,
                      .group = entry.terms().group,
                      .query_id = entry.terms().query_id,
                      .bytes = allotment.bytes,
                      .threads = allotment.threads,
                      .is_granted = reason.empty(),
                      .is_short = !allotment.is_heavy(),
                      .is_borrowed = entry.is_borrowed,
                      .waiting_for = std::move(reason),
                      .since = entry.since});
  };
  const std::scoped_lock lock(state_->mutex);
  const LeaseLedger& ledger = state_->ledger;
  for (const auto& entry : ledger.granted()) add(*entry, entry->has, "");
  for (const auto& entry : ledger.queue()) add(*entry, entry->wanted, ledger.DescribeWait(*entry));
  return leases;
}

Lease::Lease(Budget* budget, std::shared_ptr<LeaseRecord> grant)
    : budget_(budget), grant_(std::move(grant)) {}

Lease::Lease(Lease&& other) noexcept : budget_(other.budget_), grant_(std::move(other.grant_)) {}

Lease::~Lease() {
  if (!grant_) return;
  if (grant_->has.is_heavy()) TrimIfGrown();
  const std::scoped_lock lock(budget_->state_->mutex);
  CpuMeter::Stop(*grant_);
  budget_->state_->ledger.Remove(grant_);
  budget_->state_->changed.notify_all();
}

void Lease::MarkStreaming() const {
  const std::scoped_lock lock(budget_->state_->mutex);
  grant_->is_streaming = true;
  budget_->state_->changed.notify_all();
}

int64_t Lease::bytes() const { return grant_->has.bytes; }
int Lease::threads() const { return grant_->has.threads; }
const std::string& Lease::holder() const { return grant_->holder; }
const WorkTerms& Lease::terms() const { return grant_->terms(); }
bool Lease::is_reduced() const { return grant_->has.kind == Allotment::Kind::kReduced; }
std::stop_token Lease::revoked() const { return grant_->revoke.get_token(); }
int64_t Lease::peak_resident_bytes() const { return grant_->peak_resident_bytes; }

}  // namespace freshet
