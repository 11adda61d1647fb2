#pragma once

#include <cstdint>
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
    int64_t number = 0;           // How many claims were made before it.
    bool is_granted = false;
  };

  // Throws kConflict if one of the tasks is waiting for the owner.
  Claim& Add(const std::string& owner, std::set<std::string> tasks);
  void Remove(const Claim& claim);

  int64_t made() const { return made_; }

  // Whether a run of the task must wait, which was queued when `claims_before` had been made. No
  // later run overtakes a claim, and no claim waits for a run that lacks a slot.
  bool HoldsBack(const std::string& task, int64_t claims_before) const;

  // Whether another claim must come first.
  bool IsBlocked(const Claim& claim) const;

 private:
  bool WaitsFor(const std::set<std::string>& tasks, const std::string& task) const;

  std::list<Claim> claims_;  // Oldest first.
  int64_t made_ = 0;
};

}  // namespace freshet::task
