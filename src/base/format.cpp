#include "base/format.h"

#include <fmt/format.h>

namespace freshet {

std::string FormatErased(fmt::string_view pattern, fmt::format_args args) {
  return fmt::vformat(pattern, args);
}

}  // namespace freshet
