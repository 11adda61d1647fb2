#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "task/definition.h"
#include "task/task.h"

namespace freshet::catalog {
class Store;
}

namespace freshet::task {

class Scheduler;

// The names of materialized views' tasks start so, and no others do.
inline constexpr std::string_view kViewTaskPrefix = "mv-";

// The tasks that users have made. They are stored in the built-in catalog, and the scheduler knows
// each. A task follows only tasks that exist, and never itself. Thread-safe. A job may read them,
// but not change them.
class UserTasks {
 public:
  using MakeJob = std::function<std::shared_ptr<Job>(const Definition&)>;
  enum class IfPresent { kFail, kKeep, kReplace };

  UserTasks(catalog::Store& store, Scheduler& scheduler, MakeJob make_job);

  // Hands the stored tasks to the scheduler, which may start runs at once.
  void Start();

  std::vector<Definition> List() const;  // By name.
  std::optional<Definition> Find(const std::string& name) const;
  Definition Get(const std::string& name) const;

  // Throws kInvalid, suggesting the nearest name.
  [[noreturn]] void FailUnknown(const std::string& name) const;

  // Gives false if it kept another task of that name. The runs of a replaced one go on.
  bool Create(const Definition& definition, IfPresent if_present);

  // Both give false if there is no such task. To suspend or drop one cancels its runs, and waits
  // for them. A task that others follow is dropped only by `force`, and they then cease to.
  bool Alter(const std::string& name, const std::function<void(Definition&)>& change);
  bool Drop(const std::string& name, bool force);

  // Drops the tasks whose time is up, unless they have a run or a follower.
  void Expire();

 private:
  // These require `change_mutex_`.
  std::vector<Definition> FollowersOf(const std::string& name) const;
  void CheckOrder(const Definition& definition) const;
  void Commit(const std::vector<Definition>& changed, const std::vector<std::string>& dropped = {});
  void Register(const Definition& definition);

  catalog::Store& store_;
  Scheduler& scheduler_;
  const MakeJob make_job_;

  std::mutex change_mutex_;          // Held through a whole change, which may wait for a run.
  mutable std::mutex memory_mutex_;  // Either mutex allows reading `tasks_`.
  std::map<std::string, Definition> tasks_;
};

}  // namespace freshet::task
