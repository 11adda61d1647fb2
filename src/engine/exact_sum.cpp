#include "engine/exact_sum.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/error.h"

namespace freshet::engine {
namespace {

using Wide = unsigned __int128;

enum Special : size_t { kNan, kPlusInfinity, kMinusInfinity };

constexpr int kLowestExponent = -1074;
constexpr int kFractionBits = 52;
constexpr uint8_t kHasSpecials = 128;
// Two divisions by 63 bits leave over a word of these.
constexpr size_t kDividedWords = 4;

uint64_t SignExtension(uint64_t word) { return word >> 63 ? ~uint64_t{0} : 0; }

uint64_t Absolute(int64_t weight) { return weight < 0 ? -static_cast<uint64_t>(weight) : weight; }

// A finite double's magnitude is `mantissa` * 2^(`position` + kLowestExponent).
struct Parts {
  uint64_t mantissa;
  size_t position;
};

Parts PartsOf(double value) {
  const auto bits = std::bit_cast<uint64_t>(value);
  const size_t exponent = bits >> kFractionBits & 0x7ff;
  const uint64_t implied_one = uint64_t{1} << kFractionBits;
  const uint64_t fraction = bits & (implied_one - 1);
  return exponent == 0 ? Parts{fraction, 0} : Parts{fraction | implied_one, exponent - 1};
}

}  // namespace

template <int kFactors>
void Exact<kFactors>::AddAt(size_t word, Wide magnitude, bool subtract) {
  for (; magnitude != 0 && word < kWords; ++word) {
    const auto part = static_cast<uint64_t>(magnitude);
    const bool carry = subtract ? __builtin_sub_overflow(words_[word], part, &words_[word])
                                : __builtin_add_overflow(words_[word], part, &words_[word]);
    magnitude = (magnitude >> 64) + carry;
  }
}

template <int kFactors>
void Exact<kFactors>::AddAtBit(size_t bit, Wide magnitude, bool subtract) {
  AddAt(bit / 64, Wide{static_cast<uint64_t>(magnitude)} << bit % 64, subtract);
  AddAt(bit / 64 + 1, (magnitude >> 64) << bit % 64, subtract);
}

template <int kFactors>
void Exact<kFactors>::AddSpecial(double value, int64_t weight) {
  specials_[std::isnan(value) ? kNan : value > 0 ? kPlusInfinity : kMinusInfinity] += weight;
}

template <int kFactors>
void Exact<kFactors>::Add(double value, int64_t weight)
  requires(kFactors == 1)
{
  if (!std::isfinite(value)) return AddSpecial(value, weight);
  const auto [mantissa, position] = PartsOf(value);
  AddAtBit(position, Wide{mantissa} * Absolute(weight), std::signbit(value) != (weight < 0));
}

template <int kFactors>
void Exact<kFactors>::Add(double x, double y, int64_t weight)
  requires(kFactors == 2)
{
  if (!std::isfinite(x) || !std::isfinite(y)) return AddSpecial(x * y, weight);
  const Parts a = PartsOf(x), b = PartsOf(y);
  const Wide product = Wide{a.mantissa} * b.mantissa;
  const size_t position = a.position + b.position;
  const bool subtract = (std::signbit(x) != std::signbit(y)) != (weight < 0);
  AddAtBit(position, Wide{static_cast<uint64_t>(product)} * Absolute(weight), subtract);
  AddAtBit(position + 64, (product >> 64) * Absolute(weight), subtract);
}

template <int kFactors>
void Exact<kFactors>::Add(const Exact& other) {
  Wide carry = 0;
  for (size_t i = 0; i < kWords; ++i) {
    carry += Wide{words_[i]} + other.words_[i];
    words_[i] = static_cast<uint64_t>(carry);
    carry >>= 64;
  }
  for (size_t i = 0; i < specials_.size(); ++i) specials_[i] += other.specials_[i];
}

template <int kFactors>
bool Exact<kFactors>::HasSpecials() const {
  return std::ranges::any_of(specials_, std::identity());
}

template <int kFactors>
bool Exact<kFactors>::IsNegative() const {
  return SignExtension(words_.back()) != 0;
}

template <int kFactors>
Exact<kFactors> Exact<kFactors>::Magnitude() const {
  Exact magnitude = *this;
  if (!IsNegative()) return magnitude;
  for (uint64_t& word : magnitude.words_) word = ~word;
  magnitude.AddAt(0, 1, false);
  return magnitude;
}

template <int kFactors>
double Exact<kFactors>::Round() const {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const bool plus = specials_[kPlusInfinity] != 0, minus = specials_[kMinusInfinity] != 0;
  if (specials_[kNan] != 0 || (plus && minus)) return std::numeric_limits<double>::quiet_NaN();
  if (plus || minus) return plus ? kInfinity : -kInfinity;

  const Exact magnitude = Magnitude();
  const auto& words = magnitude.words_;
  size_t top = kWords - 1;
  while (top > 1 && words[top] == 0) --top;
  // The lowest bit stands in for all below it, so that the conversion rounds as the whole would.
  const bool more = std::any_of(words.begin(), words.begin() + top - 1, std::identity());
  const Wide leading = Wide{words[top]} << 64 | words[top - 1] | Wide{more};
  const int exponent = static_cast<int>(top - 1) * 64 + kFactors * kLowestExponent;
  const double rounded = std::ldexp(static_cast<double>(leading), exponent);
  return IsNegative() ? -rounded : rounded;
}

template <int kFactors>
void Exact<kFactors>::Divide(uint64_t divisor) {
  size_t word = kWords;
  while (word > 0 && words_[word - 1] == 0) --word;
  Wide remainder = 0;
  for (size_t done = 0; done < kDividedWords && word > 0; ++done) {
    const Wide dividend = remainder << 64 | words_[--word];
    words_[word] = static_cast<uint64_t>(dividend / divisor);
    remainder = dividend % divisor;
  }
  const bool more = std::any_of(words_.begin(), words_.begin() + word, std::identity());
  std::fill_n(words_.begin(), word, 0);
  words_[0] |= uint64_t{more || remainder != 0};
}

// (count * products - x * y) / (count * divisor).
template <int kFactors>
double Exact<kFactors>::Covariance(const Exact<1>& x, const Exact<1>& y, int64_t count,
                                   int64_t divisor) const
  requires(kFactors == 2)
{
  if (HasSpecials() || x.HasSpecials() || y.HasSpecials()) {
    return std::numeric_limits<double>::quiet_NaN();
  }
  Exact total;
  const Exact products = Magnitude();
  for (size_t i = 0; i < kWords; ++i) {
    total.AddAt(i, Wide{products.words_[i]} * Absolute(count), IsNegative());
  }
  const auto a = x.Magnitude().words_, b = y.Magnitude().words_;
  for (size_t i = 0; i < a.size(); ++i) {
    for (size_t j = 0; a[i] != 0 && j < b.size(); ++j) {
      total.AddAt(i + j, Wide{a[i]} * b[j], x.IsNegative() == y.IsNegative());
    }
  }
  Exact quotient = total.Magnitude();
  quotient.Divide(count);
  quotient.Divide(divisor);
  return total.IsNegative() ? -quotient.Round() : quotient.Round();
}

template <int kFactors>
std::string Exact<kFactors>::Serialize() const {
  const size_t first = std::ranges::find_if(words_, std::identity()) - words_.begin();
  size_t end = kWords;
  while (end > first + 1 && words_[end - 1] == SignExtension(words_[end - 2])) --end;
  const bool has_specials = HasSpecials();
  if (first == kWords && !has_specials) return "";

  std::string bytes(1, static_cast<char>(first % kWords + (has_specials ? kHasSpecials : 0)));
  if (has_specials) bytes.append(reinterpret_cast<const char*>(specials_.data()), sizeof specials_);
  return bytes.append(reinterpret_cast<const char*>(words_.data() + first), (end - first) * 8);
}

template <int kFactors>
Exact<kFactors> Exact<kFactors>::Deserialize(std::string_view bytes) {
  Exact sum;
  if (bytes.empty()) return sum;
  const auto header = static_cast<uint8_t>(bytes.front());
  const size_t first = header % kHasSpecials;
  const size_t prefix = 1 + (header >= kHasSpecials ? sizeof sum.specials_ : 0);
  if (bytes.size() < prefix || (bytes.size() - prefix) % 8 != 0 ||
      first + (bytes.size() - prefix) / 8 > kWords) {
    Fail(ErrorKind::kCorrupt, "A view's stored sum of floating-point values is damaged");
  }
  const size_t count = (bytes.size() - prefix) / 8;
  std::memcpy(sum.specials_.data(), bytes.data() + 1, prefix - 1);
  std::memcpy(sum.words_.data() + first, bytes.data() + prefix, count * 8);
  if (count > 0) {
    std::fill(sum.words_.begin() + first + count, sum.words_.end(),
              SignExtension(sum.words_[first + count - 1]));
  }
  return sum;
}

template class Exact<1>;
template class Exact<2>;

}  // namespace freshet::engine
