#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "table/exchange.h"

// Consecutive numbers for more rows than one unit should sort:
//
//   1. sample   the ranks, and take every so many as the start of a part
//   2. part     the rows by those
//   3. count    each part, which gives the first number of the next
//   4. number   each part
namespace freshet::table {

// Given a SELECT of some of the rows, with their `number`.
using NumberedUnit = std::function<work::Unit(scan::Reader&, const std::string& numbered)>;

// Pieces that together have each row for which the term `rank` is not NULL, numbered from `first`
// in its order. It is a BLOB, and differs between rows. `count` is about how many they are. The
// rows must have no column named `hi`, `number` or `sort_rank`.
std::vector<work::Piece> NumberRows(const Exchange& rows, const std::string& rank, int64_t count,
                                    int64_t first, work::Executor& executor,
                                    const NumberedUnit& unit);

}  // namespace freshet::table
