#pragma once

#include "plan/functions/function.h"

namespace freshet::plan {

// The date functions that involve the clock or a time zone.
void AddZoneFunctions(FunctionTable& table);

}  // namespace freshet::plan
