#include "task/timetable.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace freshet::task {

void Timetable::Put(Task task, int64_t last_scheduled) {
  Ensure(task.job != nullptr, "a task has a job");
  Ensure(!task.schedule || task.schedule->interval_seconds > 0, "an interval is positive");
  std::optional<int64_t> next_tick;
  if (task.schedule && runs_schedules_) {
    next_tick =
        NextTick(*task.schedule, task.create_time, std::max(task.create_time, last_scheduled));
  }
  const std::string name = task.name;
  tasks_[name] = {std::move(task), next_tick};
}

const Task* Timetable::Find(const std::string& name) const {
  const auto found = tasks_.find(name);
  return found == tasks_.end() ? nullptr : &found->second.task;
}

std::vector<Task> Timetable::All() const {
  std::vector<Task> tasks;
  tasks.reserve(tasks_.size());
  for (const auto& [name, entry] : tasks_) tasks.push_back(entry.task);
  return tasks;
}

std::vector<const Task*> Timetable::FollowersOf(const std::string& name) const {
  std::vector<const Task*> followers;
  for (const auto& [other, entry] : tasks_) {
    if (std::ranges::contains(entry.task.after, name)) followers.push_back(&entry.task);
  }
  return followers;
}

int64_t Timetable::Tick(int64_t now, int64_t latest, const std::function<void(const Task&)>& run) {
  for (auto& [name, entry] : tasks_) {
    auto& [task, next_tick] = entry;
    if (!next_tick) continue;
    if (*next_tick <= now) {
      run(task);
      next_tick = NextTick(*task.schedule, task.create_time, now);
    }
    latest = std::min(latest, *next_tick);
  }
  return latest;
}

}  // namespace freshet::task
