#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "task/task.h"

namespace freshet::task {

// The registered tasks, and when each is next due. Not thread-safe.
class Timetable {
 public:
  // With `runs_schedules` false, no task is ever due.
  explicit Timetable(bool runs_schedules) : runs_schedules_(runs_schedules) {}

  // Adds the task, or replaces the one of that name. Ticks up to `last_scheduled` have been served.
  void Put(Task task, int64_t last_scheduled);
  bool Remove(const std::string& name) { return tasks_.erase(name) > 0; }

  const Task* Find(const std::string& name) const;
  std::vector<Task> All() const;  // By name.
  std::vector<const Task*> FollowersOf(const std::string& name) const;

  bool runs_schedules() const { return runs_schedules_; }

  // Calls `run` once for each task that is due, and gives the time of the next tick, or `latest`.
  int64_t Tick(int64_t now, int64_t latest, const std::function<void(const Task&)>& run);

 private:
  struct Entry {
    Task task;
    std::optional<int64_t> next_tick;
  };

  const bool runs_schedules_;
  std::map<std::string, Entry> tasks_;
};

}  // namespace freshet::task
