#pragma once

#include "view/delta/stage.h"

// GROUP BY with COUNT, SUM and AVG. For each group, over the rows of the change with weights w:
//
//   n += sum(w)    c += sum(w) where x is not NULL    s += sum(w * x)
//
//   COUNT(*) = n    COUNT(x) = c    SUM(x) = s    AVG(x) = s / c    (both NULL while c = 0)
//
// A group exists exactly while n > 0, except that a query without GROUP BY always has its one row.
// Every s is exact, for doubles too, so no order of additions and retractions can make it drift.
namespace freshet::view {

// REQUIRES: the shape's operator is an Aggregate.
std::shared_ptr<const Stage> MakeAggregateStage(Stage::Shape shape);

}  // namespace freshet::view
