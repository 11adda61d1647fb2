#pragma once

#include "view/delta/stage.h"

// GROUP BY. For each group, over the rows of the change with weights w, there are counters:
//
//   n += sum(w)    c += sum(w) where x is not NULL    s += sum(w * x)    q += sum(w * x * x)
//
//   COUNT(*) = n    COUNT(x) = c    SUM(x) = s    AVG(x) = s / c    VAR_POP(x) = q / c - (s / c)^2
//
// Every s and q is exact, for doubles too, so no order of additions and retractions can make it
// drift. MIN and MAX are extremes:
//
//   MIN(x) = least(the stored MIN, the inserted x)   unless the net change retracts that MIN
//
// Bitmaps and sketches are unions:
//
//   U(x) = the stored U + U(the inserted x)   unless a retracted x is not among the inserted ones
//
// In both exceptions, and for any other call on any change, the group is recomputed from its
// present rows.
//
// A group exists exactly while n > 0, except that a query without GROUP BY always has its one row.
namespace freshet::view {

// REQUIRES: the shape's operator is an Aggregate.
std::shared_ptr<const Stage> MakeAggregateStage(Stage::Shape shape);

}  // namespace freshet::view
