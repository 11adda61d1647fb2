#include "sql/location.h"

namespace freshet::sql {

void ThrowAt(Location location, ErrorKind kind, const std::string& message) {
  Fail(kind, "Line {}, column {}: {}", location.line, location.column, message);
}

}  // namespace freshet::sql
