#pragma once

#include <bit>
#include <cstddef>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

namespace freshet::iceberg {

static_assert(std::endian::native == std::endian::little);

template <typename Number>
std::string ToLittleEndian(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

// REQUIRES: `bytes` is long enough.
template <typename Number>
Number FromLittleEndian(std::string_view bytes) {
  Number number{};
  bytes.copy(reinterpret_cast<char*>(&number), sizeof number);
  return number;
}

// The first `count` code points of UTF-8 text, or all of it.
std::string_view FirstCodePoints(std::string_view text, size_t count);
size_t CountCodePoints(std::string_view text);

// Nothing unless the text is pairs of hexadecimal digits.
std::optional<std::string> FromHex(std::string_view text);
std::string ToHex(std::string_view bytes);

}  // namespace freshet::iceberg
