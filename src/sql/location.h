#pragma once

#include <string>

#include "base/error.h"

namespace freshet::sql {

// A place in a statement's text. Both count from 1; columns count characters.
struct Location {
  int line = 1;
  int column = 1;
};

// The place where `text` ends, if it starts at `location`.
Location After(std::string_view text, Location location);

// Throws `message` led by its place: "Line 2, column 7: Unknown column 'x'."
[[noreturn]] void ThrowAt(Location location, ErrorKind kind, const std::string& message);

template <typename... Args>
[[noreturn]] void FailAt(Location location, ErrorKind kind, fmt::format_string<Args...> pattern,
                         Args&&... args) {
  ThrowAt(location, kind, FormatErased(pattern.str, fmt::make_format_args(args...)));
}

}  // namespace freshet::sql
