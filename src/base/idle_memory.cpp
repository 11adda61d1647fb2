#include "base/idle_memory.h"

#include <atomic>
#include <mutex>
#include <vector>

#include "base/ceiling.h"
#include "base/machine.h"

namespace freshet {
namespace {

std::atomic<int64_t> allowance = 0;
std::atomic<int64_t> trimmed_bytes = 0;  // The least resident size since the last trim.
std::mutex droppers_mutex;
std::vector<void (*)()> droppers;

}  // namespace

int64_t IdleMemoryAllowance() { return allowance; }
void SetIdleMemoryAllowance(int64_t bytes) { allowance = bytes; }

bool IsFarFromLimit() { return ResidentBytes() < ResidentCeiling() / 2; }

void TrimIfGrown() {
  const int64_t resident = ResidentBytes();
  if (resident > trimmed_bytes + (IsFarFromLimit() ? allowance * 4 : allowance / 2)) {
    ReleaseFreeMemory();
    trimmed_bytes = ResidentBytes();
  } else if (resident < trimmed_bytes) {
    trimmed_bytes = resident;
  }
}

void AddIdleMemoryDropper(void (*drop)()) {
  const std::scoped_lock lock(droppers_mutex);
  droppers.push_back(drop);
}

void DropIdleMemory() {
  std::unique_lock lock(droppers_mutex);
  const std::vector<void (*)()> all = droppers;
  lock.unlock();
  for (const auto drop : all) drop();
}

}  // namespace freshet
