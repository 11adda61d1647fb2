#include "statements/deadline.h"

#include <algorithm>
#include <condition_variable>
#include <thread>

#include "base/error.h"
#include "storage/waiting.h"

namespace freshet::statements {
namespace {

// Stops a statement when its caller does, or when its time is up.
class Deadline {
 public:
  Deadline(const std::stop_token& caller, int64_t seconds)
      : forward_(caller, [this] { stop_.request_stop(); }) {
    if (seconds == 0) return;
    timer_ = std::jthread([this, seconds](const std::stop_token& done) {
      std::mutex mutex;
      std::unique_lock lock(mutex);
      std::condition_variable_any().wait_for(
          lock, done, std::chrono::seconds(std::min<int64_t>(seconds, 1 << 30)),
          [] { return false; });
      if (!done.stop_requested()) stop_.request_stop();
    });
  }

  std::stop_token token() const { return stop_.get_token(); }

 private:
  std::stop_source stop_;
  std::stop_callback<std::function<void()>> forward_;
  std::jthread timer_;
};

}  // namespace

void RunInTime(const Context& context, std::string_view setting, std::string_view noun,
               const std::function<void(const std::stop_token&)>& work) {
  const int64_t seconds = std::get<int64_t>(context.settings.Get(setting));
  const Deadline deadline(context.stop, seconds);
  try {
    const storage::StopScope scope(deadline.token());
    work(deadline.token());
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCancelled || context.stop.stop_requested() ||
        !deadline.token().stop_requested()) {
      throw;
    }
    Fail(ErrorKind::kCancelled, "The {} ran past its {} of {} seconds", noun, setting, seconds);
  }
}

}  // namespace freshet::statements
