#pragma once

#include <cstdint>
#include <stop_token>

#include "engine/query.h"
#include "plan/node.h"

namespace freshet::scan {

struct SnapshotQuery {
  engine::Query query;
  int64_t input_bytes = 0;  // The size of the files and rows that it reads.
};

// Makes a bound tree runnable, over the snapshot that each of its sources names. Files that
// cannot affect the result are left out.
SnapshotQuery PlanSnapshotQuery(const plan::Node& root, const std::stop_token& stop);

}  // namespace freshet::scan
