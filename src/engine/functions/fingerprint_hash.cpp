#include "engine/functions/fingerprint_hash.h"

// This has the library compile its loop for each kind of CPU, as its own dispatcher does.
#ifdef __x86_64__
#include <immintrin.h>
#define XXH_X86DISPATCH
#define XXH_DISPATCH_AVX2 1
#define XXH_DISPATCH_AVX512 1
#define XXH_TARGET_AVX2 __attribute__((target("avx2")))
#define XXH_TARGET_AVX512 __attribute__((target("avx512f")))
#endif
#define XXH_INLINE_ALL
#include <xxhash.h>

namespace freshet::engine {
namespace {

constexpr size_t kSecretBytes = XXH_SECRET_DEFAULT_SIZE;

// For texts beyond XXH3_MIDSIZE_MAX. Shorter ones take no vector instructions.
using LongHash = XXH128_hash_t (*)(std::string_view text, const uint8_t* secret);

XXH128_hash_t HashLong(std::string_view text, const uint8_t* secret) {
  return XXH3_128bits_withSecret(text.data(), text.size(), secret, kSecretBytes);
}

#ifdef __x86_64__
XXH_TARGET_AVX2 XXH128_hash_t HashLongByAvx2(std::string_view text, const uint8_t* secret) {
  return XXH3_hashLong_128b_internal(text.data(), text.size(), secret, kSecretBytes,
                                     XXH3_accumulate_avx2, XXH3_scrambleAcc_avx2);
}

XXH_TARGET_AVX512 XXH128_hash_t HashLongByAvx512(std::string_view text, const uint8_t* secret) {
  return XXH3_hashLong_128b_internal(text.data(), text.size(), secret, kSecretBytes,
                                     XXH3_accumulate_avx512, XXH3_scrambleAcc_avx512);
}
#endif

LongHash LongHashBy([[maybe_unused]] FingerprintHash::Instructions instructions) {
#ifdef __x86_64__
  if (instructions == FingerprintHash::Instructions::kAvx512) return HashLongByAvx512;
  if (instructions == FingerprintHash::Instructions::kAvx2) return HashLongByAvx2;
#endif
  return HashLong;
}

}  // namespace

const std::vector<FingerprintHash::Instructions>& FingerprintHash::Available() {
  static const std::vector<Instructions> available = [] {
    std::vector found = {Instructions::kBaseline};
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) found.push_back(Instructions::kAvx2);
    if (__builtin_cpu_supports("avx512f")) found.push_back(Instructions::kAvx512);
#endif
    return found;
  }();
  return available;
}

FingerprintHash::FingerprintHash(uint64_t seed, Instructions instructions)
    : seed_(seed), instructions_(instructions) {
  static_assert(sizeof secret_ == kSecretBytes);
  XXH3_generateSecret_fromSeed(secret_.data(), seed);
}

void FingerprintHash::Hash(std::span<const std::string_view> texts, uint64_t* high,
                           uint64_t* low) const {
  const LongHash hash_long = LongHashBy(instructions_);
  for (const std::string_view text : texts) {
    const XXH128_hash_t hash = text.size() > XXH3_MIDSIZE_MAX
                                   ? hash_long(text, secret_.data())
                                   : XXH3_128bits_withSeed(text.data(), text.size(), seed_);
    *high++ = hash.high64;
    *low++ = hash.low64;
  }
}

}  // namespace freshet::engine
