#pragma once

#include <stop_token>

#include "base/error.h"

namespace freshet {

// Work is cancelled through std::stop_token, and reports it by this error.
inline void ThrowIfStopped(const std::stop_token& stop) {
  if (stop.stop_requested()) Fail(ErrorKind::kCancelled, "The work was cancelled");
}

}  // namespace freshet
