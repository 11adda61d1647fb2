#include "base/digest.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace freshet {

Digest128 DigestOf(std::string_view text) {
  const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
  return Digest128{hash.high64} << 64 | hash.low64;
}

}  // namespace freshet
