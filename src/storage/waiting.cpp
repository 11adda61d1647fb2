#include "storage/waiting.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "base/activity.h"
#include "base/random.h"
#include "base/spare_thread.h"
#include "base/stop.h"
#include "storage/sync_group.h"

namespace freshet::storage {
namespace {

constexpr int64_t kFirstPauseMillis = 50;
constexpr int64_t kLongestPauseMillis = 5000;

thread_local std::stop_token current_stop;

std::mutex pause_mutex;
std::condition_variable_any pauses;
std::atomic<bool> is_stopping = false;

}  // namespace

StopScope::StopScope(std::stop_token stop) : outer_(std::exchange(current_stop, std::move(stop))) {}

StopScope::~StopScope() { current_stop = std::move(outer_); }

std::stop_token CurrentStop() { return current_stop; }

void StopRetrying() {
  const std::scoped_lock lock(pause_mutex);
  is_stopping = true;
  pauses.notify_all();
}

bool IsStoppingRetries() { return is_stopping; }

std::chrono::milliseconds Backoff(int failures) {
  const int64_t longest =
      std::min(kFirstPauseMillis << std::clamp(failures - 1, 0, 16), kLongestPauseMillis);
  return std::chrono::milliseconds(longest - RandomBits() % (longest / 4));
}

void PauseBeforeRetry(std::chrono::milliseconds duration, std::string reason) {
  const Waiting waiting(std::move(reason));
  std::unique_lock lock(pause_mutex);
  if (pauses.wait_for(lock, current_stop, duration, IsStoppingRetries)) {
    Fail(ErrorKind::kCancelled, "The work was cancelled, as Freshet is stopping");
  }
  ThrowIfStopped(current_stop);
}

void InParallel(size_t count, size_t width, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  std::atomic<bool> has_failed = false;
  std::exception_ptr failure;
  const auto take_turns = [&, stop = CurrentStop(), activity = Activity::Current(),
                           syncs = SyncGroup::Current()] {
    const ActivityScope working_for(activity);
    const StopScope scope(stop);
    const SyncScope sync_scope(syncs);
    try {
      for (size_t i = next++; i < count && !has_failed; i = next++) work(i);
    } catch (...) {
      if (!has_failed.exchange(true)) failure = std::current_exception();
    }
  };
  {
    std::vector<SpareThread> helpers;
    try {
      while (helpers.size() + 1 < std::min(count, width)) helpers.emplace_back(take_turns);
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads will do.
    }
    take_turns();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace freshet::storage
