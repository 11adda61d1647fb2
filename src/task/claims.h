#pragma once

#include <list>
#include <set>
#include <string>

namespace freshet::task {

// Running tasks' demands for the sole use of other tasks. A claim is granted whole, so that a
// waiting one holds nothing. Not thread-safe.
class Claims {
 public:
  struct Claim {
    std::string owner;
    std::set<std::string> tasks;  // Its owner gives up each by erasing it.
    bool is_granted = false;
  };

  // Throws kConflict if one of the tasks is waiting for the owner.
  Claim& Add(const std::string& owner, std::set<std::string> tasks);
  void Remove(const Claim& claim);

  // No queued run of such a task may start, so a claim waits only for runs that have begun.
  bool Covers(const std::string& task) const;

  // Whether another claim must come first.
  bool IsBlocked(const Claim& claim) const;

 private:
  bool WaitsFor(const std::set<std::string>& tasks, const std::string& task) const;

  std::list<Claim> claims_;  // Oldest first.
};

}  // namespace freshet::task
