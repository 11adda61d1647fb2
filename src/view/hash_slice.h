#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/format.h"
#include "work/executor.h"

namespace freshet::view {

// The keys whose hash leaves `remainder` when divided by `count`, a power of two.
struct HashSlice {
  int64_t count = 1, remainder = 0;

  // Those of the rows that are in the slice. `key` is a list of SQL terms.
  std::string Of(const std::string& rows, const std::string& key) const {
    if (count == 1) return rows;
    return Format("SELECT * FROM ({}) WHERE (freshet_fingerprint(0, {}).lo & {}) = {}", rows, key,
                  count - 1, remainder);
  }

  // What `make` gives for each half.
  std::vector<work::Piece> Split(const std::function<work::Piece(HashSlice)>& make) const {
    return {make({count * 2, remainder}), make({count * 2, remainder + count})};
  }
};

}  // namespace freshet::view
