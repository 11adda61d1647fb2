#include "base/ceiling.h"

#include <atomic>

#include "base/idle_memory.h"
#include "base/machine.h"

namespace freshet {
namespace {

constexpr int64_t kBytesPerMeasurement = 2 << 20;

std::atomic<int64_t> ceiling = 0;
std::atomic<int64_t> unmeasured = 0;

}  // namespace

void SetResidentCeiling(int64_t bytes) { ceiling = bytes; }

int64_t ResidentCeiling() { return ceiling; }

bool HasRoomFor(int64_t bytes) {
  if (ceiling == 0 || unmeasured.fetch_add(bytes) + bytes < kBytesPerMeasurement) return true;
  unmeasured = 0;
  if (ResidentBytes() + bytes <= ceiling) return true;
  DropIdleMemory();
  ReleaseFreeMemory();
  return ResidentBytes() + bytes <= ceiling;
}

}  // namespace freshet
