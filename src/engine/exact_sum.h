#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace freshet::engine {

// A sum of doubles with no rounding, so that values can be added and retracted in any order and
// the result is always the same. It is a fixed-point number that spans the whole range of a double,
// with infinities and NaNs counted apart. It owns no heap memory, so DuckDB can spill it.
class ExactSum {
 public:
  void Add(double value, int64_t weight);
  void Add(const ExactSum& other);

  // The nearest double to the sum, ties to even.
  double Round() const;

  // A stored format. Equal sums give equal bytes, and zero gives none. Otherwise: one byte with the
  // index of the lowest non-zero word, plus 128 if three 8-byte counts follow (NaN, +inf, -inf);
  // then that word and those above it, in little-endian two's complement, less sign extension.
  std::string Serialize() const;
  static ExactSum Deserialize(std::string_view bytes);

 private:
  // Bit 0 weighs 2^-1074. Doubles reach bit 2097, and the rest is room for weights and carries.
  static constexpr size_t kWords = 35;

  void AddAt(size_t word, unsigned __int128 magnitude, bool subtract);

  std::array<uint64_t, kWords> words_{};
  std::array<int64_t, 3> specials_{};
};

}  // namespace freshet::engine
