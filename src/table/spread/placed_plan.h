#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "plan/node.h"
#include "work/executor.h"

namespace freshet::table {

// A query that scan::PlanSnapshotQuery could run, as one unit or, if it reads enough for the job to
// be spread, as many.
class PlacedPlan {
 public:
  // Gets a query for some of the rows. Adding `first_place` to their numbers, from 1, gives places
  // that ascend from each such query to the next. Its outputs must all be alike, and some of its
  // units may not be run.
  using MakeUnit = std::function<work::Unit(engine::Query rows, int64_t first_place)>;

  // Places the job, so make any folder for the result afterwards. `root` must outlive this.
  PlacedPlan(const plan::Node& root, work::Executor& executor,
             std::optional<int> bad_record_notes = {});

  // Evaluates each row once. With `keeps_order`, places follow an ORDER BY at the top of the query.
  work::Outcome Run(const MakeUnit& make_unit, bool keeps_order = false) const;

 private:
  const plan::Node& root_;
  work::Executor& executor_;
  const std::optional<int> bad_record_notes_;
  plan::NodePtr pinned_;  // With a FileSource in each Scan. Null if it is to be one unit.
};

}  // namespace freshet::table
