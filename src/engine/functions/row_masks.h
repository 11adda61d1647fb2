#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <span>

struct roaring64_bitmap_s;

namespace freshet::engine {

// Numbered sets of row ids, such as the rows that position deletes remove. A query's setup fills
// them and the query then only reads them, which is far cheaper than an anti join.
class RowMasks {
 public:
  RowMasks() = default;
  RowMasks(const RowMasks&) = delete;
  RowMasks& operator=(const RowMasks&) = delete;
  ~RowMasks();

  void Add(int mask, std::span<const uint64_t> rows);

  // Sets `found[i]` for `rows[i]`. REQUIRES: no Add runs at the same time.
  void Contains(int mask, std::span<const uint64_t> rows, bool* found) const;

  int64_t bytes() const;

 private:
  std::mutex mutex_;
  std::map<int, roaring64_bitmap_s*> bitmaps_;
};

}  // namespace freshet::engine
