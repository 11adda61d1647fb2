#include "base/random.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cctype>
#include <cerrno>

#include "base/error.h"
#include "base/uuid_seed.h"

namespace freshet {
namespace {

constexpr std::string_view kUuidShape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
constexpr size_t kChecksumDigits = 8;
constexpr uint32_t kFnvBasis = 0x811c9dc5;

std::atomic<uint32_t> checksum_seed = kFnvBasis;

// FNV-1a. It is in the names of stored files, so it must not change.
uint32_t Checksum(uint32_t sum, std::string_view text) {
  for (const unsigned char byte : text) sum = (sum ^ byte) * 0x01000193;
  return sum;
}

std::string WithChecksum(std::string_view start) {
  return Format("{}{:08x}", start, Checksum(checksum_seed, start));
}

}  // namespace

void SeedUuids(std::string_view warehouse) { checksum_seed = Checksum(kFnvBasis, warehouse); }

uint32_t UuidSeed() { return checksum_seed; }
void SetUuidSeed(uint32_t seed) { checksum_seed = seed; }

uint64_t RandomBits() {
  uint64_t bits = 0;
  if (getentropy(&bits, sizeof bits) != 0) FailSystemCall(errno, "draw a random number");
  return bits;
}

std::string RandomUuid() {
  const uint64_t high = RandomBits();
  const uint64_t low = RandomBits();
  return WithChecksum(Format("{:08x}-{:04x}-4{:03x}-{:04x}-{:04x}", high >> 32,
                             (high >> 16) & 0xffff, high & 0xfff, 0x8000 | (low >> 50),
                             low & 0xffff));
}

UuidMaker MakerOfUuid(std::string_view text) {
  const auto fits = [](unsigned char given, char wanted) {
    return wanted == '-' ? given == '-' : std::isxdigit(given) != 0;
  };
  const std::string_view uuid(std::ranges::search(text, kUuidShape, fits));
  if (uuid.empty()) return UuidMaker::kNone;
  return uuid == WithChecksum(uuid.substr(0, uuid.size() - kChecksumDigits)) ? UuidMaker::kFreshet
                                                                             : UuidMaker::kOther;
}

}  // namespace freshet
