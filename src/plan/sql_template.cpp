#include "plan/sql_template.h"

#include <charconv>

#include "base/error.h"

namespace freshet::plan {
namespace {

// Reports the template's plain text and its arguments, in order.
template <typename OnText, typename OnArgument>
void Read(std::string_view rest, size_t arguments, OnText on_text, OnArgument on_argument) {
  const auto all = [&](std::string_view separator) {
    for (size_t i = 0; i < arguments; ++i) {
      if (i > 0) on_text(separator);
      on_argument(i);
    }
  };
  for (size_t dollar = rest.find('$'); dollar != std::string_view::npos; dollar = rest.find('$')) {
    on_text(rest.substr(0, dollar));
    rest.remove_prefix(dollar + 1);
    size_t number = 0;
    const char* end = std::from_chars(rest.begin(), rest.end(), number).ptr;
    if (number > 0) {
      Ensure(number <= arguments, "a template names only arguments that exist");
      on_argument(number - 1);
      rest = std::string_view(end, rest.end());
    } else if (rest.starts_with('*')) {
      all(", ");
      rest.remove_prefix(1);
    } else if (rest.starts_with('{') && rest.contains('}')) {
      const size_t close = rest.find('}');
      all(rest.substr(1, close - 1));
      rest.remove_prefix(close + 1);
    } else {
      on_text("$");
    }
  }
  on_text(rest);
}

}  // namespace

std::vector<int> CountUses(std::string_view sql_template, size_t arguments) {
  std::vector<int> uses(arguments);
  Read(sql_template, arguments, [](std::string_view) {}, [&](size_t index) { ++uses[index]; });
  return uses;
}

std::string Expand(std::string_view sql_template, const std::vector<std::string>& arguments) {
  std::string sql;
  Read(
      sql_template, arguments.size(), [&](std::string_view text) { sql += text; },
      [&](size_t index) { sql += arguments[index]; });
  return sql;
}

}  // namespace freshet::plan
