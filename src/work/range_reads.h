#pragma once

#include <span>

#include "engine/query.h"
#include "storage/read_plan.h"

namespace freshet::work {

// Fetches the files' footers side by side, and gives the row groups that those reads will need. It
// is done where the unit runs, so that the coordinator never opens a temporary file. A file that is
// missing or damaged is passed over, for the query to report.
storage::ReadPlan PlanRangeReads(std::span<const engine::RangeRead> reads);

}  // namespace freshet::work
