#include "sql/location.h"

namespace freshet::sql {

Location After(std::string_view text, Location location) {
  for (const char c : text) {
    if (c == '\n') {
      location = {location.line + 1, 1};
    } else if ((c & 0xc0) != 0x80) {  // Not the continuation of a UTF-8 character.
      ++location.column;
    }
  }
  return location;
}

void ThrowAt(Location location, ErrorKind kind, const std::string& message) {
  Fail(kind, "Line {}, column {}: {}", location.line, location.column, message);
}

}  // namespace freshet::sql
