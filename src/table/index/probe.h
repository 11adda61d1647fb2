#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "table/index/coverage.h"

namespace freshet::table::index {

// A piece that puts the distinct values of the SELECT's `hi` into `keys`, in ascending order. Both
// must outlive it.
work::Piece GatherKeys(const std::function<std::string(scan::Reader&)>& select,
                       std::vector<uint64_t>& keys);

// The live rows that have these keys. Their entries go to temporary files, so they may be many.
// REQUIRES: no file is uncovered.
SlicedRows Probe(const StoredState& stored, std::span<const Coverage> coverages,
                 std::span<const uint64_t> keys, work::Executor& executor);

}  // namespace freshet::table::index
