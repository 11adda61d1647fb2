#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "catalog/catalogs.h"
#include "work/executor.h"

namespace freshet::view {

// A row of the result of CHECK MATERIALIZED VIEW.
struct Finding {
  std::string status;
  std::optional<int64_t> rows;
  std::string detail;
};

// Compares each partition with the view's query, run as written over the snapshots and at the time
// of that partition's position. No delta rule takes part. The first finding is the verdict.
std::vector<Finding> CheckView(catalog::Catalogs& catalogs, int64_t view_id,
                               work::Executor& executor);

}  // namespace freshet::view
