#pragma once

#include <string>

#include "base/format.h"

namespace freshet::scan {

// Each of `rows` as many times as the term `count` says, in two steps so that no list of copies is
// long. The result has further columns, which mean nothing.
inline std::string Repeated(const std::string& rows, const char* count) {
  return Format(
      "SELECT *, unnest(range(first_copy, least(first_copy + 256, {1}))) "
      "FROM (SELECT *, unnest(range(0, {1}, 256)) AS first_copy FROM ({0}))",
      rows, count);
}

}  // namespace freshet::scan
