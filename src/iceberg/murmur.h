#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string_view>

#include "iceberg/bytes.h"

namespace freshet::iceberg {

// MurmurHash3, the 32-bit x86 variant. Iceberg's buckets use the seed 0.
inline uint32_t Murmur3(std::string_view bytes, uint32_t seed = 0) {
  const auto scramble = [](uint32_t word) { return std::rotl(word * 0xcc9e2d51, 15) * 0x1b873593; };
  const auto length = static_cast<uint32_t>(bytes.size());
  uint32_t hash = seed;
  for (; bytes.size() >= 4; bytes.remove_prefix(4)) {
    hash = std::rotl(hash ^ scramble(FromLittleEndian<uint32_t>(bytes)), 13) * 5 + 0xe6546b64;
  }
  uint32_t tail = 0;
  std::ranges::copy(bytes, reinterpret_cast<char*>(&tail));
  hash ^= scramble(tail) ^ length;
  hash = (hash ^ hash >> 16) * 0x85ebca6b;
  hash = (hash ^ hash >> 13) * 0xc2b2ae35;
  return hash ^ hash >> 16;
}

}  // namespace freshet::iceberg
