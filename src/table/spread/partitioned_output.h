#pragma once

#include "table/spread/rounds.h"

namespace freshet::table {

// Runs the flow's last round. If its units write a table, and each would leave a small file in
// each of many partitions, the finished rows are first exchanged by partition.
work::Outcome RunLastRound(Rounds& rounds, const Flow& flow, const UnitOfPart& unit);

}  // namespace freshet::table
