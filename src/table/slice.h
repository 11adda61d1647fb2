#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

namespace freshet::table {

// The rows whose `hi` is in [first, last], or those in which another BIGINT column is.
struct Slice {
  int64_t first = std::numeric_limits<int64_t>::min();
  int64_t last = std::numeric_limits<int64_t>::max();

  // Nothing if it has fewer values than that.
  std::vector<Slice> Cut(int64_t parts) const;
  std::string Restrict(const std::string& select) const;
  // The condition that the column is in it.
  std::string Holds(const std::string& column) const;
  bool operator==(const Slice&) const = default;
};

}  // namespace freshet::table
