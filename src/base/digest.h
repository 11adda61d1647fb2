#pragma once

#include <string_view>

namespace freshet {

// XXH3. It is stored in places, so it must never change. Among a trillion texts, the chance that
// any two have the same is about 10^-15.
using Digest128 = unsigned __int128;
Digest128 DigestOf(std::string_view text);

}  // namespace freshet
