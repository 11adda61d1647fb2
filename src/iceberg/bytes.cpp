#include "iceberg/bytes.h"

#include <algorithm>
#include <charconv>

#include "base/format.h"

namespace freshet::iceberg {
namespace {

bool StartsCodePoint(char byte) { return (byte & 0xc0) != 0x80; }

}  // namespace

std::string_view FirstCodePoints(std::string_view text, size_t count) {
  for (size_t i = 0; i < text.size(); ++i) {
    if (StartsCodePoint(text[i]) && count-- == 0) return text.substr(0, i);
  }
  return text;
}

size_t CountCodePoints(std::string_view text) {
  return std::ranges::count_if(text, StartsCodePoint);
}

std::optional<std::string> FromHex(std::string_view text) {
  if (text.size() % 2 != 0) return std::nullopt;
  std::string bytes;
  for (const char* pair = text.begin(); pair != text.end(); pair += 2) {
    unsigned char byte = 0;
    if (std::from_chars(pair, pair + 2, byte, 16).ptr != pair + 2) return std::nullopt;
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

std::string ToHex(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) text += Format("{:02x}", static_cast<unsigned char>(byte));
  return text;
}

}  // namespace freshet::iceberg
