#include "sql/spans.h"

#include <algorithm>

namespace freshet::sql {

size_t QuotedLength(std::string_view text) {
  const char quote = text.empty() ? ' ' : text[0];
  if (quote != '\'' && quote != '"' && quote != '`') return 0;
  for (size_t i = 1; i < text.size(); ++i) {
    if (text[i] == '\\' && quote != '`') {
      ++i;
    } else if (text[i] == quote) {
      ++i;
      if (i == text.size() || text[i] != quote) return i;
    }
  }
  return kUnclosed;
}

size_t CommentLength(std::string_view text) {
  if (text.starts_with("--") || text.starts_with('#')) {
    return std::min(text.find('\n'), text.size());
  }
  if (!text.starts_with("/*")) return 0;
  const size_t close = text.find("*/", 2);
  return close == std::string_view::npos ? kUnclosed : close + 2;
}

}  // namespace freshet::sql
