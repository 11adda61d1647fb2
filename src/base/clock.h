#pragma once

#include <cstdint>

namespace freshet {

// Wall-clock time since 1970, in UTC. It can step backwards.
int64_t NowMicros();
inline int64_t NowMillis() { return NowMicros() / 1000; }

}  // namespace freshet
