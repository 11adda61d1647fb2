#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <stop_token>
#include <string>

// Waiting for remote services, in a way that a cancelled statement can end.
namespace freshet::storage {

// While it lives, this thread's requests and pauses end with kCancelled once `stop` is requested.
// The innermost counts, so one with an empty token shields a commit or a clean-up.
class StopScope {
 public:
  explicit StopScope(std::stop_token stop);
  StopScope(const StopScope&) = delete;
  StopScope& operator=(const StopScope&) = delete;
  ~StopScope();

 private:
  std::stop_token outer_;
};

// That of this thread's innermost StopScope, to hand to another thread.
std::stop_token CurrentStop();

// For when the process is stopping: from now on nothing is retried, and a request that gets no
// answer for a few seconds is given up.
void StopRetrying();
bool IsStoppingRetries();

// How long to pause after so many failures in a row: from 50 ms, doubling up to 5 s, less a random
// part so that clients fall out of step.
std::chrono::milliseconds Backoff(int failures);

// Sleeps before a retry. Throws kCancelled if the thread's work is cancelled or after StopRetrying.
// `reason` is as for Waiting (base/activity.h).
void PauseBeforeRetry(std::chrono::milliseconds duration, std::string reason);

// Calls `work` with 0 to `count` - 1, on up to `width` threads, of which this is one. They share
// its StopScope, SyncScope and Activity. After a failure no more calls start, and the first is
// thrown once all have ended.
void InParallel(size_t count, size_t width, const std::function<void(size_t)>& work);

}  // namespace freshet::storage
