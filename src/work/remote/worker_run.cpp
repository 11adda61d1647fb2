#include "work/remote/worker_run.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "base/calendar.h"
#include "base/current_error.h"
#include "base/fault.h"
#include "base/fault_folder.h"
#include "base/machine.h"
#include "base/progress.h"
#include "base/stop.h"
#include "base/uuid_seed.h"
#include "storage/cache/caches.h"
#include "storage/files.h"
#include "storage/waiting.h"
#include "work/scratch.h"

namespace freshet::work {
namespace {

constexpr std::chrono::milliseconds kWorkerProgressInterval(1000);

// It serves only to read ahead, and to read a file twice within one unit.
constexpr int64_t kWorkerDiskCacheBytes = int64_t{4} << 30;

std::string NameOfThisHost() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "unknown";
}

// Follows the work of the thread that makes it.
class TaskWatch {
 public:
  TaskWatch(const std::string& host, const TaskRunner::Listener& listener) {
    listener({.node = host});
    thread_ = std::jthread([&, this](const std::stop_token& stop) {
      std::mutex mutex;
      std::unique_lock lock(mutex);
      std::condition_variable_any never;
      while (!never.wait_for(lock, stop, kWorkerProgressInterval,
                             [&] { return stop.stop_requested(); })) {
        listener({.node = host, .done = meter_.Read(), .steps = profile_.Read().children});
      }
    });
  }

  void Describe(AttemptEnd& end) const {
    end.steps = profile_.Read().children;
    end.cpu_micros = static_cast<int64_t>((ProcessCpuSeconds() - cpu_seconds_) * kMicrosPerSecond);
    const storage::Traffic now = storage::TrafficSoFar(storage::Remote::kObjectStore);
    end.traffic = {now.requests - traffic_.requests, now.retries - traffic_.retries,
                   now.bytes_read - traffic_.bytes_read,
                   now.bytes_written - traffic_.bytes_written};
  }

 private:
  const double cpu_seconds_ = ProcessCpuSeconds();
  const storage::Traffic traffic_ = storage::TrafficSoFar(storage::Remote::kObjectStore);
  const ProfilePlace profile_ = ProfilePlace::NewProfile();
  const ProfileScope scope_{profile_};
  ProgressMeter meter_;
  std::jthread thread_;
};

Outcome RunInNewScratch(const Unit& unit, const Lease& lease, const std::string& folder,
                        const std::stop_token& stop) {
  const Scratch scratch(folder);
  return RunUnit(unit, lease, scratch.path(), stop);
}

Outcome RunAheadOfDiskCache(const Unit& unit, const Lease& lease, const std::string& folder,
                            const std::stop_token& stop) {
  const auto start = std::chrono::steady_clock::now();
  try {
    return RunInNewScratch(unit, lease, folder, stop);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kDiskFull || !storage::YieldDiskCache(start)) throw;
  }
  return RunInNewScratch(unit, lease, folder, stop);
}

}  // namespace

TaskRunner::TaskRunner(std::string folder) : folder_(std::move(folder)), host_(NameOfThisHost()) {}

void TaskRunner::Run(const ReceivedTask& task, const std::stop_token& stop,
                     const Listener& listener, const std::function<bool(const Result&)>& deliver) {
  SetUuidSeed(task.surroundings.uuid_seed);
  SetFaultFolder(task.surroundings.fault_folder);
  const BorrowedGrants grants(task.grants);
  Result result{.end = {.node = host_}};
  AttemptEnd& end = result.end;
  {
    const TaskWatch watch(host_, listener);
    try {
      Produce(task, stop, end);
    } catch (const std::exception&) {
      end.kind = AttemptEnd::Kind::kFailed;
      end.error = CurrentError();
      RemoveFiles(std::exchange(end.outcome, {}).files);
    }
    watch.Describe(end);
  }
  result.loans = grants.Uses();
  if (!deliver(result)) RemoveFiles(end.outcome.files);
}

void TaskRunner::Produce(const ReceivedTask& task, const std::stop_token& stop, AttemptEnd& end) {
  const Assignment& assignment = task.assignment;
  const storage::StopScope scope(stop);
  FaultPoint("worker.start", stop);
  RequireMarker(assignment);
  const Lease lease = LeaseFor(assignment, stop);
  const storage::Caches caches(
      {.disk = {.bytes = task.surroundings.has_disk_cache ? kWorkerDiskCacheBytes : 0}},
      storage::Child(folder_, "cache"), assignment.memory_bytes);
  if (const auto& inputs = task.surroundings.remote_inputs; !inputs.empty()) {
    InProfileStep("Open files", [&] { storage::FetchFooters(inputs); });
  }
  end.outcome = RunAheadOfDiskCache(assignment.unit, lease, folder_, stop);
  end.peak_resident_bytes = lease.peak_resident_bytes();
  FaultPoint("worker.before_reply");
  ThrowIfStopped(stop);
  // If the job has ended meanwhile, its clean-up may have come before these files.
  if (!end.outcome.files.empty()) RequireMarker(assignment);
}

Lease TaskRunner::LeaseFor(const Assignment& assignment, const std::stop_token& stop) {
  if (!budget_ || budget_->limit_bytes() != assignment.memory_bytes ||
      budget_->threads() != assignment.threads) {
    budget_.reset();
    ReleaseFreeMemory();  // What is resident would count as overhead.
    try {
      budget_.emplace(assignment.memory_bytes, assignment.threads);
    } catch (const Error& error) {
      Fail(error.kind(), "{} for each unit on a worker", error.what());
    }
  }
  WorkTerms terms{.bytes = {assignment.most_lease_bytes}, .may_spill = assignment.may_spill};
  return budget_->Acquire({.bytes = budget_->heavy_bytes(),
                           .threads = assignment.threads,
                           .holder = assignment.holder,
                           .stop = stop,
                           .workload = std::make_shared<Workload>(std::move(terms))});
}

void TaskRunner::RequireMarker(const Assignment& assignment) const {
  if (assignment.marker.empty() || storage::Exists(assignment.marker)) return;
  Fail(ErrorKind::kUnavailable,
       "The worker on {} does not see {}: the job is over, or the warehouse is not shared by all "
       "nodes",
       host_, assignment.marker);
}

}  // namespace freshet::work
