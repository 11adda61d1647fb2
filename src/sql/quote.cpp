#include "sql/quote.h"

namespace freshet::sql {

std::string QuoteName(std::string_view name) {
  std::string quoted = "`";
  for (const char c : name) quoted.append(c == '`' ? 2 : 1, c);
  return quoted + "`";
}

std::string QuoteString(std::string_view text) {
  constexpr std::string_view kSpecial("\"\\\n\r\0", 5);
  constexpr std::string_view kEscapes = "\"\\nr0";
  std::string quoted = "\"";
  for (const char c : text) {
    const size_t special = kSpecial.find(c);
    if (special == std::string_view::npos) {
      quoted += c;
    } else {
      quoted += {'\\', kEscapes[special]};
    }
  }
  return quoted + "\"";
}

}  // namespace freshet::sql
