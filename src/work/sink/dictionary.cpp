#include "work/sink/dictionary.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cstring>

#include "iceberg/bytes.h"

namespace freshet::work {
namespace {

constexpr size_t kFirstSlots = 256;
constexpr size_t kLargestDictionary = 1 << 20;  // As in other writers.
constexpr size_t kLongestEntry = 4096;

// `kWidth` is the size of a number, or 0 for any other value. A slot is chosen by the upper half of
// the hash, and keeps the 16 bits below that.
template <size_t kWidth>
uint64_t HashEntry(std::string_view value) {
  if constexpr (kWidth == 0) {
    return XXH3_64bits(value.data(), value.size());
  } else {
    uint64_t number = 0;
    std::memcpy(&number, value.data(), kWidth);
    return (number ^ number >> 32) * 0x9E3779B97F4A7C15;
  }
}

size_t FirstSlot(uint64_t hash, size_t slots) { return (hash >> 32) * slots >> 32; }

uint32_t SlotFor(uint64_t hash, uint16_t code) { return (hash & 0xFFFF0000) | code; }

}  // namespace

template <size_t kWidth>
[[gnu::always_inline]] inline uint16_t Dictionary::Find(std::string_view value) {
  const uint64_t hash = HashEntry<kWidth>(value);
  for (size_t i = FirstSlot(hash, slots_.size());; i = (i + 1) & (slots_.size() - 1)) {
    const auto code = static_cast<uint16_t>(slots_[i]);
    if (code == kNoCode) return Insert(value);
    if constexpr (kWidth == 0) {
      if (slots_[i] == SlotFor(hash, code) && ValueOf(code) == value) return code;
    } else {
      if (std::memcmp(&plain_[code * kWidth], value.data(), kWidth) == 0) return code;
    }
  }
}

uint16_t Dictionary::Code(std::string_view value) {
  return width_ == 4 ? Find<4>(value) : width_ == 8 ? Find<8>(value) : Find<0>(value);
}

template <size_t kWidth>
bool Dictionary::EncodeFixed(std::string_view values, uint16_t* codes) {
  const size_t width = kWidth == 0 ? width_ : kWidth;
  for (size_t start = 0; start < values.size(); start += width, ++codes) {
    *codes = Find<kWidth>({&values[start], width});
    if (*codes == kNoCode) return false;
  }
  return true;
}

bool Dictionary::Encode(std::string_view values, uint16_t* codes) {
  if (width_ == 4) return EncodeFixed<4>(values, codes);
  return width_ == 8 ? EncodeFixed<8>(values, codes) : EncodeFixed<0>(values, codes);
}

bool Dictionary::Encode(std::span<const std::string_view> values, uint16_t* codes) {
  for (size_t i = 0; i < values.size(); ++i) {
    // Long values, such as paths, tend to come in runs, and are quicker to compare than to hash.
    const bool repeats = values[i].size() > 64 && i > 0 && values[i] == values[i - 1];
    codes[i] = repeats ? codes[i - 1] : Find<0>(values[i]);
    if (codes[i] == kNoCode) return false;
  }
  return true;
}

uint16_t Dictionary::Insert(std::string_view value) {
  const auto code = static_cast<uint16_t>(size());
  if (code == kNoCode || value.size() > kLongestEntry || plain_.size() >= kLargestDictionary) {
    return kNoCode;
  }
  if (width_ == 0) plain_ += iceberg::ToLittleEndian(static_cast<uint32_t>(value.size()));
  plain_ += value;
  starts_.push_back(static_cast<uint32_t>(plain_.size()));
  longest_ = std::max(longest_, value.size());
  if (size() * 3 > slots_.size()) {
    slots_.assign(slots_.size() * 4, kNoCode);
    for (uint16_t earlier = 0; earlier < code; ++earlier) Place(earlier);
  }
  Place(code);
  return code;
}

void Dictionary::Place(uint16_t code) {
  const auto hash_of = width_ == 4 ? HashEntry<4> : width_ == 8 ? HashEntry<8> : HashEntry<0>;
  const uint64_t hash = hash_of(ValueOf(code));
  size_t i = FirstSlot(hash, slots_.size());
  while (static_cast<uint16_t>(slots_[i]) != kNoCode) i = (i + 1) & (slots_.size() - 1);
  slots_[i] = SlotFor(hash, code);
}

// The table keeps its size, as the next row group is likely to need as much.
void Dictionary::Clear() {
  longest_ = 0;
  plain_.clear();
  starts_.assign(1, 0);
  slots_.assign(std::max(slots_.size(), kFirstSlots), kNoCode);
}

}  // namespace freshet::work
