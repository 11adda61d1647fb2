#pragma once

#include <stop_token>
#include <string>

#include "work/unit.h"

namespace freshet::work {

// RunUnit for a RecordOutput.
Outcome WriteRecords(const engine::Query& query, const RecordOutput& output, const Lease& lease,
                     const std::string& scratch, const std::stop_token& stop);

}  // namespace freshet::work
