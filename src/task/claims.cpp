#include "task/claims.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace freshet::task {

Claims::Claim& Claims::Add(const std::string& owner, std::set<std::string> tasks) {
  if (WaitsFor(tasks, owner)) {
    Fail(ErrorKind::kConflict, "The run needs a task whose own run is waiting for it");
  }
  return claims_.emplace_back(owner, std::move(tasks), made_++);
}

void Claims::Remove(const Claim& claim) {
  claims_.remove_if([&](const Claim& other) { return &other == &claim; });
}

bool Claims::HoldsBack(const std::string& task, int64_t claims_before) const {
  return std::ranges::any_of(claims_, [&](const Claim& claim) {
    return claim.tasks.contains(task) && (claim.is_granted || claim.number < claims_before);
  });
}

bool Claims::IsBlocked(const Claim& claim) const {
  // Claims are served in order, but one whose owner is itself awaited must not queue behind others.
  bool is_ahead = !HoldsBack(claim.owner, made_);
  for (const Claim& other : claims_) {
    if (&other == &claim) {
      is_ahead = false;
    } else if ((is_ahead || other.is_granted) &&
               std::ranges::find_first_of(claim.tasks, other.tasks) != claim.tasks.end()) {
      return true;
    }
  }
  return false;
}

bool Claims::WaitsFor(const std::set<std::string>& tasks, const std::string& task) const {
  return tasks.contains(task) || std::ranges::any_of(claims_, [&](const Claim& claim) {
           return tasks.contains(claim.owner) && WaitsFor(claim.tasks, task);
         });
}

}  // namespace freshet::task
