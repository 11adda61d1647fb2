#include "statements/deadline.h"

#include <algorithm>
#include <condition_variable>
#include <thread>

#include "base/error.h"
#include "sql/is_one_of.h"
#include "statements/groups/resource_groups.h"
#include "statements/service.h"
#include "storage/waiting.h"
#include "task/scheduler.h"

namespace freshet::statements {
namespace {

// Deadlines nest, and two may pass together. The outer one must not drop what the inner one said.
class RanPastDeadline : public Error {
 public:
  explicit RanPastDeadline(const std::string& message) : Error(ErrorKind::kCancelled, message) {}
};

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

// For the statements that may wait for a lock or a remote service, or go through many files.
const char* TimeoutOf(const sql::Statement& statement) {
  using namespace sql;  // NOLINT(google-build-using-namespace): the lists below are long.
  if (IsOneOf<TruncateTable, AlterTable, ExecuteProcedure, DropTable>(statement)) {
    return "insert_timeout";
  }
  if (IsOneOf<DescribeFiles, ShowColumns, ShowCreateTable, ShowDatabases, ShowKeys, ShowList,
              ShowMaterializedViews, ShowPartitions, ShowStreams, ShowTables>(statement)) {
    return "query_timeout";
  }
  return nullptr;
}

}  // namespace

void RunInTime(const Context& context, std::string_view setting, std::string_view noun,
               const std::function<void(const std::stop_token&)>& work) {
  const int64_t seconds = std::get<int64_t>(context.settings.Get(setting));
  const Deadline deadline(context.stop, seconds);
  try {
    const storage::StopScope scope(deadline.token());
    work(deadline.token());
  } catch (const RanPastDeadline&) {
    throw;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCancelled || context.stop.stop_requested() ||
        !deadline.token().stop_requested()) {
      throw;
    }
    throw RanPastDeadline(
        Format("The {} ran past its {} of {} seconds{}", noun, setting, seconds,
               dynamic_cast<const StoppedInQueue*>(&error) ? Format(". {}", error.what()) : ""));
  }
}

void RunInItsTime(Context& context, const sql::Statement& statement,
                  const std::function<void(Context&)>& work) {
  const char* setting = TimeoutOf(statement);
  if (setting == nullptr) return work(context);
  RunInTime(context, setting, "statement", [&](const std::stop_token& stop) {
    Context timed = context;
    timed.stop = stop;
    work(timed);
  });
}

void AwaitRun(const Context& context, const std::string& query_id) {
  const auto wait = [&](const std::stop_token& stop) {
    context.service.scheduler().Wait(query_id, stop);
  };
  // The run itself keeps to the global timeout, unless its view or task has overridden that.
  if (context.settings.insert_timeout() == context.service.global_settings().insert_timeout()) {
    return wait(context.stop);
  }
  RunInTime(context, "insert_timeout", "statement", wait);
}

}  // namespace freshet::statements
