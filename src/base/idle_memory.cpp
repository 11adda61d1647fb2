#include "base/idle_memory.h"

#include <atomic>

namespace freshet {
namespace {

std::atomic<int64_t> allowance = 0;
std::atomic<void (*)()> dropper = nullptr;

}  // namespace

int64_t IdleMemoryAllowance() { return allowance; }
void SetIdleMemoryAllowance(int64_t bytes) { allowance = bytes; }
void SetIdleMemoryDropper(void (*drop)()) { dropper = drop; }

void DropIdleMemory() {
  if (const auto drop = dropper.load()) drop();
}

}  // namespace freshet
