#pragma once

#include <fmt/base.h>

#include <string>

namespace freshet {

std::string FormatErased(fmt::string_view pattern, fmt::format_args args);

// Like std::format, at a fraction of its compile time.
template <typename... Args>
std::string Format(fmt::format_string<Args...> pattern, Args&&... args) {
  return FormatErased(pattern.str, fmt::make_format_args(args...));
}

}  // namespace freshet
