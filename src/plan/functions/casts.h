#pragma once

#include <string>

#include "base/type.h"

namespace freshet::plan {

// DuckDB SQL for the dialect's CAST of a closed term, which it may name more than once.
std::string CastSql(const std::string& term, Type from, Type to);

}  // namespace freshet::plan
