#include "base/strings.h"

#include <algorithm>
#include <charconv>
#include <vector>

#include "base/error.h"

namespace freshet {
namespace {

char LowerChar(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c; }
char UpperChar(char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - 32) : c; }

// Edits needed to turn one text into the other, with a swap of neighbours counting as one.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> before(b.size() + 1), previous(b.size() + 1), row(b.size() + 1);
  for (size_t j = 0; j <= b.size(); ++j) row[j] = j;
  for (size_t i = 1; i <= a.size(); ++i) {
    before.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] =
          std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (a[i - 1] != b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], before[j - 2] + 1);
      }
    }
  }
  return row[b.size()];
}

}  // namespace

std::string ToLower(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), LowerChar);
  return lower;
}

std::string ToUpper(std::string_view text) {
  std::string upper(text);
  std::ranges::transform(upper, upper.begin(), UpperChar);
  return upper;
}

bool EqualsIgnoreCase(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, LowerChar, LowerChar);
}

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string Join(std::span<const std::string> parts, std::string_view separator) {
  return Join(parts, separator, [](const std::string& part) { return std::string_view(part); });
}

std::optional<int64_t> ParseInteger(std::string_view text) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return number;
}

int64_t ParseBytes(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  const std::string unit = ToLower(Trim({end, text.end()}));
  if (error == std::errc() && number >= 0) {
    for (const std::string prefix : {"", "k", "m", "g", "t"}) {
      const bool matches = unit == prefix || unit == prefix + "b" || unit == prefix + "ib";
      if (matches && number < 1e18) return static_cast<int64_t>(number);
      number *= 1024;
    }
  }
  Fail(ErrorKind::kInvalid, "'{}' is not a size. Write it like 512MB or 4GB.", text);
}

std::string FormatBytes(int64_t bytes) {
  if (bytes < 1024) return Format("{} B", bytes);
  double number = static_cast<double>(bytes) / 1024;
  for (const char* unit : {"KB", "MB", "GB"}) {
    if (number < 1024) return Format("{:.1f} {}", number, unit);
    number /= 1024;
  }
  return Format("{:.1f} TB", number);
}

std::string DidYouMean(std::string_view name, std::span<const std::string> candidates) {
  constexpr size_t kLongestName = 256;
  if (name.size() > kLongestName) return "";
  const std::string wanted = ToLower(name);
  const std::string* nearest = nullptr;
  size_t fewest = std::max<size_t>(2, name.size() / 2) + 1;
  for (const std::string& candidate : candidates) {
    const size_t edits = EditDistance(wanted, ToLower(candidate));
    if (edits < fewest && edits < std::max(name.size(), candidate.size())) {
      fewest = edits;
      nearest = &candidate;
    }
  }
  return nearest ? Format(" Did you mean '{}'?", *nearest) : "";
}

}  // namespace freshet
