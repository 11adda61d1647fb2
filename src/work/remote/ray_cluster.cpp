#include "work/remote/ray_cluster.h"

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "base/log.h"
#include "base/stop.h"
#include "base/strings.h"
#include "base/version.h"
#include "work/remote/child_process.h"
#include "work/remote/lender.h"
#include "work/remote/ray_messages.h"
#include "work/remote/wire.h"

namespace freshet::work {
namespace {

// Importing Ray alone takes seconds on a busy machine.
constexpr std::chrono::seconds kLeastDriverStartTime(60);
constexpr std::chrono::seconds kDriverExitTime(1);

void CheckRayAddress(const std::string& address) {
  if (address == "auto") return;
  if (address.contains("://")) {
    Fail(ErrorKind::kUnsupported,
         "ray_address cannot be '{}': Freshet uses neither Ray Client nor the dashboard. Run the "
         "server on a node of the cluster, and give the head's HOST:PORT, usually on port 6379",
         address);
  }
  const size_t colon = address.rfind(':');
  const bool has_host = colon != std::string::npos && colon > 0;
  const int64_t port = has_host ? ParseInteger(address.substr(colon + 1)).value_or(0) : 0;
  if (port < 1 || port > UINT16_MAX) {
    Fail(ErrorKind::kInvalid, "ray_address must be HOST:PORT or auto, not '{}'", address);
  }
}

// For an attempt whose worker has sent no report.
AttemptEnd UnreportedEnd(FromDriver kind, const DriverEvent& event) {
  using Kind = AttemptEnd::Kind;
  const std::string worker =
      event.node.empty() ? "A Ray worker" : Format("The Ray worker on {}", event.node);
  const auto end = [&](Kind end_kind, ErrorKind error_kind, std::string_view what) {
    return AttemptEnd{.kind = end_kind,
                      .error = Error(error_kind, Format("{} {}: {}", worker, what, event.body))};
  };
  switch (kind) {
    case FromDriver::kLost:
      return end(Kind::kLost, ErrorKind::kUnavailable, "was lost");
    case FromDriver::kOutOfMemory:
      return end(Kind::kFailed, ErrorKind::kOutOfMemory, "ran out of memory");
    case FromDriver::kRefused:
      return end(Kind::kFailed, ErrorKind::kUnsupported, "cannot run units");
    case FromDriver::kCancelled:
      return {.kind = Kind::kFailed,
              .error = Error(ErrorKind::kCancelled, "The work was cancelled")};
    default:
      Fail(ErrorKind::kCorrupt, "The Ray driver has sent a message of an unknown kind");
  }
}

// One thread starts each driver and reads all that it says, so it alone calls listeners. It never
// writes to the driver, which may be waiting for it to read.
//
// A driver can crash while the cluster is well: Ray 2.54 aborts one that cancels a task just as it
// completes. Its attempts, and those submitted meanwhile, are lost once another has connected.
class RayCluster final : public Cluster {
 public:
  explicit RayCluster(std::shared_ptr<const Config> config) : config_(std::move(config)) {}

  ClusterOptions options() const override {
    return {.least_input_bytes = config_->Integer("ray_min_input_bytes"),
            .unit_memory_bytes = config_->Integer("ray_unit_memory"),
            .most_units = config_->Integer("ray_max_units"),
            .shared_folders = config_->Items("ray_shared_folders"),
            .queue_timeout = std::chrono::seconds(config_->Integer("ray_queue_timeout"))};
  }

  std::vector<ClusterNode> Nodes() const override {
    const std::scoped_lock lock(mutex_);
    return nodes_;
  }

  void Connect(const std::stop_token& stop) override {
    std::unique_lock lock(mutex_);
    if (driver_) return;
    is_wanted_ = true;
    changed_.notify_all();
    const int64_t failures = failures_;
    changed_.wait(lock, stop, [&] { return driver_ || failures_ != failures; });
    ThrowIfStopped(stop);
    if (!driver_) throw Error(ErrorKind::kUnavailable, failure_);
  }

  uint64_t Submit(const Assignment& assignment,
                  std::shared_ptr<AttemptListener> listener) override {
    const std::string task = EncodeAssignment(assignment, lender_);
    std::unique_lock lock(mutex_);
    const std::shared_ptr<ChildProcess> driver = driver_;
    if (!driver && !crash_) throw Error(ErrorKind::kUnavailable, failure_);
    const uint64_t attempt = ++last_attempt_;
    listeners_.emplace(attempt, std::move(listener));
    if (!driver) {
      is_wanted_ = true;
      changed_.notify_all();
      return attempt;
    }
    lock.unlock();
    try {
      driver->Send(std::to_underlying(ToDriver::kSubmit), SubmitPayload(attempt, assignment, task));
    } catch (...) {
      lock.lock();
      if (listeners_.erase(attempt) > 0) throw;  // Else it has been told of a lost cluster.
    }
    return attempt;
  }

  void Cancel(uint64_t attempt) override {
    std::unique_lock lock(mutex_);
    if (!driver_ || !listeners_.contains(attempt)) return;
    const std::shared_ptr<ChildProcess> driver = driver_;
    lock.unlock();
    driver->Send(std::to_underlying(ToDriver::kCancel), CancelPayload(attempt));
  }

 private:
  struct DriverEnd {
    std::string cause;
    bool has_exited = false;  // By itself, and without giving the cluster up.
  };

  void Supervise(const std::stop_token& stop) {
    while (AwaitDemand(stop)) {
      DriverEnd end;
      try {
        end = RunDriver(stop);
      } catch (const std::exception& error) {
        end.cause = error.what();
      }
      if (end.has_exited && !stop.stop_requested() && TakeAsCrash(end.cause)) continue;
      Disconnect(end.cause, /*is_expected=*/stop.stop_requested());
    }
  }

  bool AwaitDemand(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    return changed_.wait(lock, stop, [this] { return is_wanted_; }) && !stop.stop_requested();
  }

  std::vector<std::string> DriverCommand() const {
    return {config_->Text("ray_python"),
            "-m",
            "freshet_ray",
            "--address",
            address_,
            "--program",
            config_->Text("ray_program"),
            "--release",
            Version()};
  }

  DriverEnd RunDriver(const std::stop_token& stop) {
    const auto driver = std::make_shared<ChildProcess>("Ray driver", DriverCommand());
    const std::stop_callback hang_up(stop, [&] { driver->HangUp(); });
    const std::chrono::seconds timeout(config_->Integer("ray_timeout"));
    std::chrono::seconds patience = std::max(timeout, kLeastDriverStartTime);
    while (const std::optional<Frame> frame = driver->Receive(patience)) {
      const auto kind = static_cast<FromDriver>(frame->kind);
      if (kind == FromDriver::kGivingUp) return {frame->payload};
      if (kind == FromDriver::kNodes) {
        TakeNodes(ParseDriverNodes(frame->payload), driver);
      } else {
        Deliver(kind, ParseDriverEvent(frame->payload));
      }
      patience = timeout;
    }
    if (driver->was_silent()) return {Format("It has not answered for {} s", patience.count())};
    return {Format("The driver (ray_python -m freshet_ray) {}", driver->End(kDriverExitTime)),
            /*has_exited=*/true};
  }

  void TakeNodes(std::vector<ClusterNode> nodes, const std::shared_ptr<ChildProcess>& driver) {
    std::unique_lock lock(mutex_);
    nodes_ = std::move(nodes);
    if (driver_) return;
    Log(LogLevel::kInfo,
        Format("Connected to the Ray cluster at {}. Nodes with CPUs: {}", address_, nodes_.size()));
    driver_ = driver;
    const Error error(ErrorKind::kUnavailable, std::exchange(crash_, std::nullopt).value_or(""));
    const auto stranded = std::exchange(listeners_, {});
    changed_.notify_all();
    lock.unlock();
    for (const auto& [attempt, listener] : stranded) {
      listener->OnEnd({.kind = AttemptEnd::Kind::kLost, .error = error});
    }
  }

  // False for a driver that never connected.
  bool TakeAsCrash(const std::string& cause) {
    const std::scoped_lock lock(mutex_);
    if (!std::exchange(driver_, nullptr)) return false;
    Log(LogLevel::kWarning, cause + ". Another takes its place");
    crash_ = cause;
    is_wanted_ = !listeners_.empty();
    return true;
  }

  void Deliver(FromDriver kind, const DriverEvent& event) {
    if (kind == FromDriver::kProgress) return DeliverProgress(event);
    AttemptEnd end =
        kind == FromDriver::kReport ? DecodeEnd(event.body, lender_) : UnreportedEnd(kind, event);
    end.node = event.node;
    std::unique_lock lock(mutex_);
    const auto entry = listeners_.extract(event.attempt);
    lock.unlock();
    if (entry) entry.mapped()->OnEnd(std::move(end));
  }

  void DeliverProgress(const DriverEvent& event) {
    AttemptProgress progress;
    try {
      progress = DecodeProgress(event.body);
    } catch (const Error&) {
      return;  // The worker is of another version, which its report will tell.
    }
    progress.node = event.node;
    std::unique_lock lock(mutex_);
    const auto entry = listeners_.find(event.attempt);
    if (entry == listeners_.end()) return;
    const std::shared_ptr<AttemptListener> listener = entry->second;
    lock.unlock();
    listener->OnProgress(std::move(progress));
  }

  void Disconnect(const std::string& cause, bool is_expected) {
    std::unique_lock lock(mutex_);
    std::shared_ptr<ChildProcess> driver = std::exchange(driver_, nullptr);
    const auto listeners = std::exchange(listeners_, {});
    const std::optional<std::string> crash = std::exchange(crash_, std::nullopt);
    const Error error(
        ErrorKind::kUnavailable,
        Format("{} the Ray cluster at {}: {}{}", driver || crash ? "Lost" : "Cannot connect to",
               address_, crash ? *crash + ". The next could not connect: " : "", cause));
    failure_ = error.what();
    ++failures_;
    is_wanted_ = false;
    nodes_.clear();
    changed_.notify_all();
    lock.unlock();

    if (driver) driver->HangUp();  // A thread may be waiting in Send.
    driver.reset();
    if (!is_expected) Log(LogLevel::kWarning, error.what());
    for (const auto& [attempt, listener] : listeners) {
      listener->OnEnd({.kind = AttemptEnd::Kind::kFailed, .error = error});
    }
  }

  const std::shared_ptr<const Config> config_;
  const std::string address_ = config_->Text("ray_address");
  Lender lender_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  bool is_wanted_ = false;
  std::shared_ptr<ChildProcess> driver_;  // While it is connected.
  std::vector<ClusterNode> nodes_;
  std::map<uint64_t, std::shared_ptr<AttemptListener>> listeners_;
  std::optional<std::string> crash_;  // Of the last driver, until the next connects or fails to.
  uint64_t last_attempt_ = 0;
  int64_t failures_ = 0;
  std::string failure_ = "Not connected to the Ray cluster";  // The latest.

  // The driver inherits this thread's priority, and a job's thread may have a low one.
  std::jthread supervisor_{[this](const std::stop_token& stop) { Supervise(stop); }};
};

}  // namespace

std::unique_ptr<Cluster> OpenRayCluster(std::shared_ptr<const Config> config) {
  const std::string address = config->Text("ray_address");
  if (address.empty()) return nullptr;
  CheckRayAddress(address);
  return std::make_unique<RayCluster>(std::move(config));
}

}  // namespace freshet::work
