#include "task/followers.h"

#include <algorithm>

namespace freshet::task {

using catalog::RunFilter;
using catalog::RunRecord;

bool IsDueToFollow(const Task& follower, const RunRecord& just_succeeded, const History& history,
                   const Roster& roster) {
  if (follower.after.empty()) return false;
  const auto latest = [&](const std::string& name, RunFilter filter) {
    return history.Latest(name, filter).value_or(RunRecord{});
  };
  const int64_t since =
      std::max(follower.create_time, latest(follower.name, RunFilter::kStarted).process_time);
  return std::ranges::all_of(follower.after, [&](const std::string& name) {
    if (name == just_succeeded.task_name) return true;
    const int64_t success = latest(name, RunFilter::kSucceeded).finish_time;
    // One that is left over from a round in which another task failed would put the follower
    // ahead of this task, in every round from then on.
    if (success < just_succeeded.create_time && roster.RecordOf(name)) return false;
    return success > since;
  });
}

}  // namespace freshet::task
