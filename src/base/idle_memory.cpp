#include "base/idle_memory.h"

#include <atomic>
#include <mutex>
#include <vector>

namespace freshet {
namespace {

std::atomic<int64_t> allowance = 0;
std::mutex droppers_mutex;
std::vector<void (*)()> droppers;

}  // namespace

int64_t IdleMemoryAllowance() { return allowance; }
void SetIdleMemoryAllowance(int64_t bytes) { allowance = bytes; }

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
