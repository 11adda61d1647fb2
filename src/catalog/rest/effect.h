#pragma once

namespace freshet::catalog::rest {

// What a look at a catalog shows of a change that was sent to it.
enum class Effect {
  kMade,        // An id that only this change had is there.
  kAlike,       // The catalog is as the change would leave it, by whosever doing.
  kPossible,    // It has not been made, and still can be.
  kImpossible,  // It has not been made, and never will be.
  kHidden,      // It cannot be made any more, but later changes hide whether it was.
};

}  // namespace freshet::catalog::rest
