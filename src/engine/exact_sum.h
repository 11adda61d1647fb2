#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace freshet::engine {

// A sum of products of kFactors doubles with no rounding, so that terms can be added and retracted
// in any order and the result is always the same. It is a fixed-point number that spans the whole
// range of such a product, with infinities and NaNs counted apart. It owns no heap memory, so
// DuckDB can spill it.
template <int kFactors>
class Exact {
 public:
  void Add(double value, int64_t weight)
    requires(kFactors == 1);
  void Add(double x, double y, int64_t weight)
    requires(kFactors == 2);
  void Add(const Exact& other);

  // The nearest double to the sum, ties to even.
  double Round() const;

  // For the sum of x * y over `count` pairs, whose own sums are given: the sum of (x - mean of x) *
  // (y - mean of y), divided by `divisor`. Exact until it is rounded at the end. NaN unless all
  // values are finite. REQUIRES: `count` and `divisor` are positive.
  double Covariance(const Exact<1>& x, const Exact<1>& y, int64_t count, int64_t divisor) const
    requires(kFactors == 2);

  // A stored format. Equal sums give equal bytes, and zero gives none. Otherwise: one byte with the
  // index of the lowest non-zero word (or 0), plus 128 if three 8-byte counts follow (NaN, +inf,
  // -inf); then that word and those above it, in little-endian two's complement, less sign
  // extension. The width leaves no trace, so Exact<2> can add up stored sums of either kind.
  std::string Serialize() const;
  static Exact Deserialize(std::string_view bytes);

 private:
  template <int>
  friend class Exact;

  // For each factor: bit 0 weighs 2^-1074, doubles reach bit 2097, and the rest is room for weights
  // and carries.
  static constexpr size_t kWords = 35 * kFactors;

  void AddAt(size_t word, unsigned __int128 magnitude, bool subtract);
  void AddAtBit(size_t bit, unsigned __int128 magnitude, bool subtract);
  void AddSpecial(double value, int64_t weight);
  bool HasSpecials() const;
  bool IsNegative() const;
  Exact Magnitude() const;
  // Of a magnitude. Keeps more bits of the quotient than rounding needs, and whether any are lost.
  void Divide(uint64_t divisor);

  std::array<uint64_t, kWords> words_{};
  std::array<int64_t, 3> specials_{};
};

using ExactSum = Exact<1>;
using ExactProductSum = Exact<2>;

}  // namespace freshet::engine
