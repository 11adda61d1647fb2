#pragma once

#include <vector>

#include "plan/binder/state.h"
#include "sql/ast.h"

namespace freshet::plan {

// A call of dict_mapping or dict_encode, as MakeLookup gives it. `args` are all of its arguments.
ExprPtr BindLookup(const BindState& state, const sql::Call& call, std::vector<ExprPtr> args);

}  // namespace freshet::plan
