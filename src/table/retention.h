#pragma once

#include <cstdint>

namespace freshet::table {

// How long a table keeps old snapshots, for the sake of other engines that are still reading them.
struct Retention {
  int64_t max_age_ms = 3'600'000;
  int64_t min_snapshots = 5;
};

}  // namespace freshet::table
