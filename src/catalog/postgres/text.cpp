#include "catalog/postgres/text.h"

#include <cstdint>

#include "base/format.h"
#include "base/percent.h"

namespace freshet::catalog {
namespace {

constexpr char kEscape = '\1';

// The size of the character that `bytes` starts with, or 0 if its first byte must be escaped.
size_t CharacterSize(std::string_view bytes) {
  const auto first = static_cast<uint8_t>(bytes.front());
  if (first < 0x80) return first > kEscape ? 1 : 0;
  if (first < 0xC2 || first > 0xF4) return 0;
  const size_t size = 2 + size_t{first >= 0xE0} + size_t{first >= 0xF0};
  if (bytes.size() < size) return 0;
  uint32_t code = first & (0x7FU >> size);
  for (const char next : bytes.substr(1, size - 1)) {
    if ((next & 0xC0) != 0x80) return 0;
    code = code << 6 | (next & 0x3F);
  }
  constexpr uint32_t kLowest[] = {0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  return code >= kLowest[size - 2] && code <= 0x10FFFF && !is_surrogate ? size : 0;
}

}  // namespace

std::string ToPostgresText(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const size_t size = CharacterSize(bytes);
    if (size == 0) text += Format("{}{:02x}", kEscape, static_cast<uint8_t>(bytes.front()));
    text += bytes.substr(0, size);
    bytes.remove_prefix(size == 0 ? 1 : size);
  }
  return text;
}

std::string FromPostgresText(std::string_view text) { return PercentDecode(text, kEscape); }

}  // namespace freshet::catalog
