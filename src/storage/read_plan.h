#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace freshet::storage {

struct ByteRange {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
  bool Contains(int64_t offset) const { return begin <= offset && offset < end; }
};

// Ranges of a file that a reader passes through side by side, such as the columns of a row group.
struct Stripe {
  std::string location;
  std::vector<ByteRange> ranges;  // In the file's order.
};

// What a query is likely to read of remote files, in order. It is only a hint.
using ReadPlan = std::vector<Stripe>;

}  // namespace freshet::storage
