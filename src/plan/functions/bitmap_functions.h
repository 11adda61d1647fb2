#pragma once

#include <vector>

#include "plan/expr.h"

namespace freshet::plan {

// The array that unnest_bitmap(args) walks. The printer never builds it whole.
inline constexpr const char* kBitmapMembersName = "unnest_bitmap";
ExprPtr BitmapMembers(std::vector<ExprPtr> args);

// If `array` is one of those, perhaps padded for an outer join, makes it that of the column `piece`
// and returns the bitmap that it had. Else returns null.
ExprPtr SwapBitmap(ExprPtr& array, const Column& piece);

}  // namespace freshet::plan
