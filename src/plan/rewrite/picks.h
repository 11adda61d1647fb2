#pragma once

#include "plan/rewrite/builder.h"

namespace freshet::plan {

// An Aggregate or a Window, with min and max in place of any_value, min_by and max_by.
NodePtr PickByValue(const NodePtr& node, ColumnMaker& maker);

// A number that tells rows apart by these values, whatever the widths of their types.
ExprPtr Fingerprint(std::vector<ExprPtr> values);
inline constexpr const char* kFingerprintName = "fingerprint";

}  // namespace freshet::plan
