#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace freshet {

// Case mapping is ASCII only.
std::string ToLower(std::string_view text);
std::string ToUpper(std::string_view text);
bool EqualsIgnoreCase(std::string_view a, std::string_view b);

std::string_view Trim(std::string_view text);
std::string Join(std::span<const std::string> parts, std::string_view separator);

// Joins what `print` returns for each item.
template <typename Range, typename Print>
std::string Join(const Range& items, std::string_view separator, Print print) {
  std::string joined;
  bool first = true;
  for (const auto& item : items) {
    if (!first) joined += separator;
    joined += print(item);
    first = false;
  }
  return joined;
}

// The whole text as a decimal integer, or nothing.
std::optional<int64_t> ParseInteger(std::string_view text);

// "1GB", "512M", "1.5g" or "4096". Units are powers of 1024. Throws kInvalid.
int64_t ParseBytes(std::string_view text);
std::string FormatBytes(int64_t bytes);

// " Did you mean 'x'?" for the candidate nearest to a misspelt name, or "" if none is near.
std::string DidYouMean(std::string_view name, std::span<const std::string> candidates);

}  // namespace freshet
