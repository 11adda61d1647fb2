#pragma once

#include "plan/functions/function.h"

namespace freshet::plan {

// Hexadecimal, Base64, digests and hashes.
void AddEncodingFunctions(FunctionTable& table);

}  // namespace freshet::plan
