#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "plan/node.h"
#include "scan/reader.h"
#include "table/slices.h"
#include "work/executor.h"

// Work that is one query.
namespace freshet::table {

// Runs the unit that `make_unit` builds on the query for `root`. Unless that reads little, it gets
// all memory and threads.
work::Outcome RunPlan(const plan::Node& root, work::Executor& executor,
                      const std::function<work::Unit(engine::Query)>& make_unit,
                      std::optional<int> bad_record_notes = {});

// The few rows of the SELECT that `select` builds.
std::vector<Row> Collect(work::Executor& executor,
                         const std::function<std::string(scan::Reader&)>& select);

// The same for a SELECT over files. If there are enough for the job to be spread, it runs for each
// batch of them.
std::vector<Row> CollectOver(work::Executor& executor, std::span<const scan::Input> files,
                             const BatchSelect& select);

}  // namespace freshet::table
