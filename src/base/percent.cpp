#include "base/percent.h"

#include <charconv>

namespace freshet {

std::string PercentDecode(std::string_view text, uint8_t percent) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    uint8_t byte = text[i];
    if (byte == percent && i + 2 < text.size()) {
      const char* digits = &text[i + 1];
      uint8_t coded = 0;
      if (std::from_chars(digits, digits + 2, coded, 16).ptr == digits + 2) {
        byte = coded;
        i += 2;
      }
    }
    decoded += static_cast<char>(byte);
  }
  return decoded;
}

}  // namespace freshet
