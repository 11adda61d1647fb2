#pragma once

#include <cstdint>

namespace freshet::storage {

// What the process has asked of a kind of service since it started. Each attempt is a request.
struct Traffic {
  int64_t requests = 0;
  int64_t retries = 0;
  int64_t bytes_read = 0;
  int64_t bytes_written = 0;
};

enum class Remote { kObjectStore, kCatalog };

// Adds to the totals. Thread-safe.
void CountTraffic(Remote remote, const Traffic& more);
Traffic TrafficSoFar(Remote remote);

}  // namespace freshet::storage
