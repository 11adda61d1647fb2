#pragma once

#include <cstdint>

// Memory that is kept between leases only to save time. The Budget sets a share aside for it, and
// takes it back when the process nears its limit. Thread-safe.
namespace freshet {

// The most that may be kept: 0 while there is no Budget.
int64_t IdleMemoryAllowance();
void SetIdleMemoryAllowance(int64_t bytes);

// Names a function that frees some of it, or a cache that lives in memory no lease is using.
void AddIdleMemoryDropper(void (*drop)());
void DropIdleMemory();

}  // namespace freshet
