#include "base/random.h"

#include <unistd.h>

#include <cerrno>

#include "base/error.h"

namespace freshet {

uint64_t RandomBits() {
  uint64_t bits = 0;
  if (getentropy(&bits, sizeof bits) != 0) FailSystemCall(errno, "draw a random number");
  return bits;
}

std::string RandomUuid() {
  const uint64_t high = RandomBits();
  const uint64_t low = RandomBits();
  return Format("{:08x}-{:04x}-4{:03x}-{:04x}-{:012x}", high >> 32, (high >> 16) & 0xffff,
                high & 0xfff, 0x8000 | (low >> 50), low & 0xffff'ffff'ffff);
}

}  // namespace freshet
