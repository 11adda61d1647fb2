#include "storage/fence.h"

#include <atomic>
#include <ctime>

#include "base/error.h"

namespace freshet::storage {
namespace {

std::atomic<std::chrono::nanoseconds> open_until = std::chrono::nanoseconds::max();

}  // namespace

std::chrono::nanoseconds Uptime() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

void OpenFenceUntil(std::chrono::nanoseconds uptime) { open_until = uptime; }

bool IsFenceOpen() { return Uptime() < open_until.load(); }

void CheckFence() {
  if (IsFenceOpen()) return;
  Fail(ErrorKind::kUnavailable,
       "This process could not renew its lease in PostgreSQL, so a standby may have taken over");
}

}  // namespace freshet::storage
