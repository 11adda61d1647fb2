#pragma once

#include <functional>
#include <vector>

#include "plan/node.h"
#include "work/executor.h"

// Any relational tree as units of work.
namespace freshet::table {

// Gets a query for some of a tree's rows, with its columns named by plan::ColumnName. It may be
// called on any thread.
using UnitOfRows = std::function<work::Unit(engine::Query rows)>;

// Pieces that together give each row of the tree once, in no order. There is at least one. Every
// Scan must be a FileScan or a PrintedScan.
//
// In a job that is not spread this runs nothing, and gives one piece, which is halved by its files
// if it runs out of memory. Otherwise it first runs the exchanges that joins, aggregates and
// windows need, and the pieces own the temporary files.
std::vector<work::Piece> Spread(const plan::NodePtr& tree, work::Executor& executor,
                                const UnitOfRows& unit);

}  // namespace freshet::table
