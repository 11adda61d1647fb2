#pragma once

#include <cstdint>

// Memory that is kept between leases only to save time. The Budget sets a share aside for it, and
// takes it back when the process nears its limit. Thread-safe.
namespace freshet {

// The most that may be kept: 0 while there is no Budget.
int64_t IdleMemoryAllowance();
void SetIdleMemoryAllowance(int64_t bytes);

// Whether less than half of the limit is resident, so that freed pages are in nobody's way.
bool IsFarFromLimit();

// Hands the allocator's free pages back if the process has grown much since it last did. Doing so
// after each small piece of work would only make the next one fault the same pages in again.
void TrimIfGrown();

// Names a function that frees some of it, or a cache that lives in memory no lease is using.
void AddIdleMemoryDropper(void (*drop)());
void DropIdleMemory();

}  // namespace freshet
