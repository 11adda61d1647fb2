#include "base/clock.h"

#include <ctime>

#include "base/calendar.h"

namespace freshet {

int64_t NowMicros() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  return now.tv_sec * kMicrosPerSecond + now.tv_nsec / 1000;
}

}  // namespace freshet
