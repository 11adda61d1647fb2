#pragma once

#include <chrono>

// Where a standby can take over, this process may remove shared files and commit to other catalogs
// only while its lease lasts. Until the first OpenFenceUntil there is no such limit. Thread-safe.
namespace freshet::storage {

// A steady clock that runs on while the machine sleeps.
std::chrono::nanoseconds Uptime();

void OpenFenceUntil(std::chrono::nanoseconds uptime);

bool IsFenceOpen();

// Throws kUnavailable unless it is open.
void CheckFence();

}  // namespace freshet::storage
