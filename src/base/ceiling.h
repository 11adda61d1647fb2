#pragma once

#include <cstdint>

// The last guard of the memory limit. The budget's watchdog can only ask work to stop, which is too
// late for one step that allocates gigabytes. So large allocations ask first.
namespace freshet {

// The resident size that the process must stay under, or 0 for none. The Budget sets it.
void SetResidentCeiling(int64_t bytes);
int64_t ResidentCeiling();

// Whether so much more may be allocated now, if need be in place of idle memory. Cheap, as it
// measures only every few megabytes.
bool HasRoomFor(int64_t bytes);

}  // namespace freshet
