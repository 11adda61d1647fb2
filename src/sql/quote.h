#pragma once

#include <string>
#include <string_view>

// Text that the parser reads back as the same name or string.
namespace freshet::sql {

// In backquotes.
std::string QuoteName(std::string_view name);

// In double quotes, as SHOW CREATE prints comments and properties.
std::string QuoteString(std::string_view text);

}  // namespace freshet::sql
