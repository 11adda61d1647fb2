#include "work/sink/hybrid.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace freshet::work {
namespace {

constexpr size_t kGroup = 8;        // Numbers are packed so many at a time.
constexpr size_t kMostGroups = 63;  // What a header of one byte can count.

// A shorter run would save little, and slow readers down.
constexpr size_t kShortestRun = 32;

// Stores 16 bytes, of which the first `bits` count.
void PackGroup(const uint16_t* numbers, int bits, char* out) {
  const auto half = [bits](const uint16_t* four) {
    return uint64_t{four[0]} | uint64_t{four[1]} << bits | uint64_t{four[2]} << 2 * bits |
           uint64_t{four[3]} << 3 * bits;
  };
  const __uint128_t packed = half(numbers) | __uint128_t{half(numbers + 4)} << 4 * bits;
  std::memcpy(out, &packed, sizeof packed);
}

// Only the last numbers of all may leave a group incomplete.
void AppendPacked(std::span<const uint16_t> numbers, int bits, std::string& out) {
  if (numbers.empty()) return;
  std::array<char, 1 + kMostGroups * 16> packed;
  const size_t groups = (numbers.size() + kGroup - 1) / kGroup;
  packed[0] = static_cast<char>(groups << 1 | 1);
  char* next = &packed[1];
  for (; numbers.size() >= kGroup; numbers = numbers.subspan(kGroup), next += bits) {
    PackGroup(numbers.data(), bits, next);
  }
  if (!numbers.empty()) {
    std::array<uint16_t, kGroup> padded{};
    std::ranges::copy(numbers, padded.begin());
    PackGroup(padded.data(), bits, next);
  }
  out.append(packed.data(), 1 + groups * bits);
}

bool StartsWithRun(std::span<const uint16_t> numbers) {
  const auto repeats = [&](size_t count) {
    return std::memcmp(numbers.data(), &numbers[1], (count - 1) * sizeof(uint16_t)) == 0;
  };
  // The first test is a single comparison, and mostly decides.
  return numbers.size() >= kShortestRun && repeats(9) && repeats(kShortestRun);
}

}  // namespace

void AppendHybridRun(uint16_t number, size_t count, int bits, std::string& out) {
  size_t header = count << 1;
  for (; header >= 0x80; header >>= 7) out += static_cast<char>(header | 0x80);
  out += static_cast<char>(header);
  out += static_cast<char>(number);
  if (bits > 8) out += static_cast<char>(number >> 8);
}

void AppendHybrid(std::span<const uint16_t> numbers, int bits, std::string& out) {
  while (!numbers.empty()) {
    const size_t most = std::min(numbers.size(), kMostGroups * kGroup);
    size_t count = 0;
    while (count < most && !StartsWithRun(numbers.subspan(count))) count += kGroup;
    if (count > 0) {
      count = std::min(count, most);
      AppendPacked(numbers.first(count), bits, out);
    } else {
      while (count < numbers.size() && numbers[count] == numbers[0]) ++count;
      AppendHybridRun(numbers[0], count, bits, out);
    }
    numbers = numbers.subspan(count);
  }
}

}  // namespace freshet::work
