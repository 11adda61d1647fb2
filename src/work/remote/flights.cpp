#include "work/remote/flights.h"

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>
#include <ranges>
#include <utility>

#include "base/strings.h"

namespace freshet::work {
namespace {

// For cancelled attempts to end. One on a node that has stopped answering takes much longer.
constexpr std::chrono::seconds kPatienceWithCancelled(5);

std::string DescribeDemand(int threads, int64_t bytes, const std::vector<ClusterNode>& nodes) {
  const auto fits = [&](const ClusterNode& node) {
    return node.cores >= threads && node.memory_bytes >= bytes;
  };
  return Format("a Ray node with {} {} and {} free{}", threads, threads == 1 ? "core" : "cores",
                FormatBytes(bytes),
                nodes.empty()                       ? ", while the cluster has no workers"
                : std::ranges::none_of(nodes, fits) ? ", while none is that large"
                                                    : "");
}

}  // namespace

struct Flights::State {
  struct Flight {
    double share = 0;
    int threads = 0;
    int64_t memory_bytes = 0;
    OnEnd on_end;
    std::optional<uint64_t> id;       // The cluster's.
    std::optional<std::string> node;  // Once it has started.
    double done = 0;
    std::vector<ProfileNode> steps;
  };

  // Ends the flight, if it is still under way.
  void Land(uint64_t key, AttemptEnd end) {
    const std::scoped_lock delivering(delivery_mutex);
    std::unique_lock lock(mutex);
    auto flight = flights.extract(key);
    if (!flight) return;
    const std::optional<std::string>& node = flight.mapped().node;
    cluster.CountEnded(node, end);
    if (end.kind == AttemptEnd::Kind::kLost) cluster.folders().ExpectStrays();
    if (end.node.empty()) end.node = node.value_or("");
    last_change = std::chrono::steady_clock::now();
    lock.unlock();
    flight.mapped().on_end(std::move(end));
    landed.notify_all();
  }

  // One node, as the profile would not add up several of one name.
  std::vector<ProfileNode> RunningSteps() {
    const std::scoped_lock lock(mutex);
    std::vector<ProfileNode> steps;
    for (const Flight& flight : flights | std::views::values) {
      if (!flight.node) continue;
      if (steps.empty()) {
        steps.push_back(
            {.name = "Units under way, with the steps of the oldest", .children = flight.steps});
      }
      ++steps.front().runs;
    }
    return steps;
  }

  ClusterInUse& cluster;  // May be gone once there are no flights.
  // Held around `on_end`, which `mutex` must not be: readers of profiles and progress take that.
  std::mutex delivery_mutex;
  std::mutex mutex;
  std::condition_variable landed;
  std::map<uint64_t, Flight> flights;
  uint64_t next_key = 0;
  std::chrono::steady_clock::time_point last_change = std::chrono::steady_clock::now();
};

class Flights::Listener : public AttemptListener {
 public:
  Listener(std::shared_ptr<State> state, uint64_t key) : state_(std::move(state)), key_(key) {}

  void OnProgress(AttemptProgress progress) override {
    const std::scoped_lock lock(state_->mutex);
    const auto found = state_->flights.find(key_);
    if (found == state_->flights.end()) return;
    State::Flight& flight = found->second;
    if (!flight.node) state_->cluster.CountStarted(flight.node.emplace(std::move(progress.node)));
    flight.done = std::clamp(progress.done.value_or(flight.done), 0.0, 1.0);
    if (!progress.steps.empty()) flight.steps = std::move(progress.steps);
  }

  void OnEnd(AttemptEnd end) override { state_->Land(key_, std::move(end)); }

 private:
  const std::shared_ptr<State> state_;
  const uint64_t key_;
};

Flights::Flights(ClusterInUse& cluster)
    : state_(std::make_shared<State>(cluster)), probe_([this] { return state_->RunningSteps(); }) {}

Flights::~Flights() { Abandon(); }

void Flights::Submit(const Assignment& assignment, double share, OnEnd on_end) {
  std::unique_lock lock(state_->mutex);
  const uint64_t key = state_->next_key++;
  if (state_->flights.empty()) state_->last_change = std::chrono::steady_clock::now();
  state_->flights[key] = {share, assignment.threads, assignment.memory_bytes, std::move(on_end)};
  state_->cluster.CountQueued();
  lock.unlock();
  try {
    const uint64_t id =
        state_->cluster.cluster().Submit(assignment, std::make_shared<Listener>(state_, key));
    lock.lock();
    const auto flight = state_->flights.find(key);
    if (flight != state_->flights.end()) flight->second.id = id;
  } catch (...) {
    lock.lock();
    state_->flights.erase(key);
    state_->cluster.CountEnded(std::nullopt, {.kind = AttemptEnd::Kind::kFailed});
    throw;
  }
}

void Flights::Abandon() {
  std::unique_lock lock(state_->mutex);
  std::vector<uint64_t> ids;
  // The queued ones first, or they would start where the others end.
  for (const State::Flight& flight : state_->flights | std::views::values | std::views::reverse) {
    if (flight.id) ids.push_back(*flight.id);
  }
  lock.unlock();
  for (const uint64_t id : ids) state_->cluster.cluster().Cancel(id);

  lock.lock();
  state_->landed.wait_for(lock, kPatienceWithCancelled, [&] { return state_->flights.empty(); });
  const auto silent = state_->flights | std::views::keys | std::ranges::to<std::vector>();
  lock.unlock();
  for (const uint64_t key : silent) state_->Land(key, {.kind = AttemptEnd::Kind::kLost});
  const std::scoped_lock delivered(state_->delivery_mutex);
}

double Flights::Progress() const {
  const std::scoped_lock lock(state_->mutex);
  double done = 0;
  for (const State::Flight& flight : state_->flights | std::views::values) {
    done += flight.share * flight.done;
  }
  return done;
}

std::optional<Flights::Stall> Flights::FindStall() const {
  std::unique_lock lock(state_->mutex);
  const auto flights = state_->flights | std::views::values;
  const auto has_started = [](const State::Flight& flight) { return flight.node.has_value(); };
  if (flights.empty() || std::ranges::any_of(flights, has_started)) return std::nullopt;
  const int threads = flights.front().threads;
  const int64_t bytes = flights.front().memory_bytes;
  const auto time = std::chrono::steady_clock::now() - state_->last_change;
  lock.unlock();
  return Stall{DescribeDemand(threads, bytes, state_->cluster.cluster().Nodes()), time};
}

}  // namespace freshet::work
