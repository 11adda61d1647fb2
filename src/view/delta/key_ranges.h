#pragma once

#include <span>

#include "view/delta/workspace.h"

namespace freshet::view {

// A term over rows at hand, which a term over rows yet to be read has to equal.
struct Equality {
  plan::ExprPtr known, sought;
  bool matches_null = false;
};

// Conditions on the sought terms that every matching row meets. Null stands for true.
struct KeyRanges {
  plan::ExprPtr fine;    // Of up to hundreds of ranges, for skipping files.
  plan::ExprPtr coarse;  // Of a few, cheap enough to test on each row and row group.
};

// REQUIRES: `known` is not empty.
KeyRanges FindKeyRanges(Workspace& workspace, const Rows& known, std::span<const Equality> keys);

}  // namespace freshet::view
