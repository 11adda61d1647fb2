#pragma once

#include <string>
#include <string_view>

// MySQL's patterns for dates, such as '%Y-%m-%d %H:%i', compiled to SQL templates.
namespace freshet::plan {

// Throws kInvalid if the pattern is too long.
void CheckDatePattern(std::string_view pattern);

// The text of a TIMESTAMP term.
std::string FormatDateSql(std::string_view time, std::string_view pattern);

// Reads a VARCHAR term as a TIMESTAMP, or NULL. Throws for a pattern that cannot give a date.
std::string ParseDateSql(std::string_view text, std::string_view pattern);

bool HasTimeOfDay(std::string_view pattern);

}  // namespace freshet::plan
