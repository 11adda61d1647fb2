#pragma once

#include "base/error.h"

namespace freshet::view {

// Whether the error says nothing about the file that it names. A refresh then fails, and the next
// applies its delta, instead of recomputing what the file would have told.
inline bool IsOutOfReach(const Error& error) {
  return error.kind() == ErrorKind::kUnavailable || error.kind() == ErrorKind::kDenied ||
         error.kind() == ErrorKind::kCancelled;
}

}  // namespace freshet::view
