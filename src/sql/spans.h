#pragma once

#include <string_view>

// Where quotes and comments end: the rules that the lexer and the splitter of scripts share. Each
// function measures the span at the start of `text`: 0 if none starts there.
namespace freshet::sql {

inline constexpr size_t kUnclosed = std::string_view::npos;

// A string or a backquoted name, with its quotes.
size_t QuotedLength(std::string_view text);

// A comment or a hint.
size_t CommentLength(std::string_view text);

inline bool IsSpace(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

}  // namespace freshet::sql
