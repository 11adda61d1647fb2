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

uint64_t SignExtension(uint64_t word) { return word >> 63 ? ~uint64_t{0} : 0; }

}  // namespace

void ExactSum::AddAt(size_t word, Wide magnitude, bool subtract) {
  for (; magnitude != 0 && word < kWords; ++word) {
    const auto part = static_cast<uint64_t>(magnitude);
    const bool carry = subtract ? __builtin_sub_overflow(words_[word], part, &words_[word])
                                : __builtin_add_overflow(words_[word], part, &words_[word]);
    magnitude = (magnitude >> 64) + carry;
  }
}

void ExactSum::Add(double value, int64_t weight) {
  if (!std::isfinite(value)) {
    specials_[std::isnan(value) ? kNan : value > 0 ? kPlusInfinity : kMinusInfinity] += weight;
    return;
  }
  const auto bits = std::bit_cast<uint64_t>(value);
  const size_t exponent = bits >> kFractionBits & 0x7ff;
  const uint64_t implied_one = uint64_t{1} << kFractionBits;
  const uint64_t mantissa = (bits & (implied_one - 1)) | (exponent == 0 ? 0 : implied_one);
  const size_t position = exponent == 0 ? 0 : exponent - 1;

  const Wide product = Wide{mantissa} * (weight < 0 ? -static_cast<uint64_t>(weight) : weight);
  const bool subtract = std::signbit(value) != (weight < 0);
  AddAt(position / 64, Wide{static_cast<uint64_t>(product)} << position % 64, subtract);
  AddAt(position / 64 + 1, (product >> 64) << position % 64, subtract);
}

void ExactSum::Add(const ExactSum& other) {
  Wide carry = 0;
  for (size_t i = 0; i < kWords; ++i) {
    carry += Wide{words_[i]} + other.words_[i];
    words_[i] = static_cast<uint64_t>(carry);
    carry >>= 64;
  }
  for (size_t i = 0; i < specials_.size(); ++i) specials_[i] += other.specials_[i];
}

double ExactSum::Round() const {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const bool plus = specials_[kPlusInfinity] != 0, minus = specials_[kMinusInfinity] != 0;
  if (specials_[kNan] != 0 || (plus && minus)) return std::numeric_limits<double>::quiet_NaN();
  if (plus || minus) return plus ? kInfinity : -kInfinity;

  ExactSum magnitude = *this;
  auto& words = magnitude.words_;
  const bool negative = SignExtension(words.back()) != 0;
  if (negative) {
    for (uint64_t& word : words) word = ~word;
    magnitude.AddAt(0, 1, false);
  }
  size_t top = kWords - 1;
  while (top > 1 && words[top] == 0) --top;
  // The lowest bit stands in for all below it, so that the conversion rounds as the whole would.
  const bool more = std::any_of(words.begin(), words.begin() + top - 1, std::identity());
  const Wide leading = Wide{words[top]} << 64 | words[top - 1] | Wide{more};
  const double rounded =
      std::ldexp(static_cast<double>(leading), static_cast<int>(top - 1) * 64 + kLowestExponent);
  return negative ? -rounded : rounded;
}

std::string ExactSum::Serialize() const {
  const size_t first = std::ranges::find_if(words_, std::identity()) - words_.begin();
  size_t end = kWords;
  while (end > first + 1 && words_[end - 1] == SignExtension(words_[end - 2])) --end;
  const bool has_specials = std::ranges::any_of(specials_, std::identity());
  if (first == kWords && !has_specials) return "";

  std::string bytes(1, static_cast<char>(first + (has_specials ? kHasSpecials : 0)));
  if (has_specials) bytes.append(reinterpret_cast<const char*>(specials_.data()), sizeof specials_);
  return bytes.append(reinterpret_cast<const char*>(words_.data() + first), (end - first) * 8);
}

ExactSum ExactSum::Deserialize(std::string_view bytes) {
  ExactSum sum;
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

}  // namespace freshet::engine
