#pragma once

#include <span>
#include <string>

#include "base/value.h"
#include "engine/query.h"

namespace freshet::scan {

// Adds the rows to the query, and returns a SELECT of them with columns named v0, v1 and so on.
std::string AddConstants(engine::Query& query, std::span<const Type> types,
                         std::span<const Row> rows);

}  // namespace freshet::scan
