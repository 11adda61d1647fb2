#pragma once

#include <span>

#include "plan/binder/expressions.h"

namespace freshet::plan {

// Fills in the partition, order and frame of `call` from an OVER clause.
void BindOver(ExprBinder& binder, const sql::Window& over, std::span<const sql::NamedWindow> named,
              sql::Location location, WindowCall& call);

}  // namespace freshet::plan
