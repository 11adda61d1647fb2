#pragma once

#include "base/error.h"

namespace freshet {

// The exception that is being handled, as users should see it. Call it only in a catch block.
Error CurrentError();

}  // namespace freshet
