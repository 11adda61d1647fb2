#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace freshet::engine {

// Seeded XXH3-128 of many texts, by the widest vector instructions that the CPU has. The values are
// the same with any.
class FingerprintHash {
 public:
  enum class Instructions { kBaseline, kAvx2, kAvx512 };

  // Those of this CPU, the best last.
  static const std::vector<Instructions>& Available();

  explicit FingerprintHash(uint64_t seed, Instructions instructions = Available().back());

  void Hash(std::span<const std::string_view> texts, uint64_t* high, uint64_t* low) const;

 private:
  // What XXH3 would otherwise derive from the seed for each long text.
  alignas(64) std::array<uint8_t, 192> secret_;
  uint64_t seed_;
  Instructions instructions_;
};

}  // namespace freshet::engine
