#include "task/task.h"

#include <algorithm>

#include "base/calendar.h"
#include "base/format.h"

namespace freshet::task {

int64_t NextTick(const Schedule& schedule, int64_t create_time, int64_t after) {
  // Longer intervals never tick either, and could overflow.
  constexpr int64_t kMaxSeconds = int64_t{10'000} * 366 * 24 * 3600;
  const int64_t interval = std::min(schedule.interval_seconds, kMaxSeconds) * kMicrosPerSecond;
  const int64_t first = schedule.start.value_or(create_time + interval);
  if (after < first) return first;
  return first + ((after - first) / interval + 1) * interval;
}

std::string Abridge(std::string_view text, size_t characters) {
  const std::string start = Format("{:.{}}", text, characters);
  return start.size() < text.size() ? start + "..." : start;
}

}  // namespace freshet::task
