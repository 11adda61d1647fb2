#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <string_view>

namespace roaring::api {
struct roaring64_bitmap_s;
}

namespace freshet::engine {

class RowSet;

// Numbered sets of row ids, such as the rows that position deletes remove. A query's setup fills
// them and the query then only reads them, which is far cheaper than an anti join.
class RowMasks {
 public:
  RowMasks() = default;
  RowMasks(const RowMasks&) = delete;
  RowMasks& operator=(const RowMasks&) = delete;
  ~RowMasks();

  void Add(int mask, std::span<const uint64_t> rows);

  // Adds each mask of `other` to the one with its number.
  void AddAll(const RowMasks& other);

  // Adds `first + p` for each p below `count` in a portable 64-bit Roaring bitmap. Returns false,
  // and adds nothing, if the bytes are not one.
  bool AddBitmap(int mask, uint64_t first, uint64_t count, std::string_view bytes);

  // Adds `first + p` for each of the positions below `count`.
  void AddPositions(int mask, uint64_t first, uint64_t count, const RowSet& positions);

  // Adds `row % modulus` for each row that is in just one of the masks `a` and `b`.
  void AddDifferences(int mask, int a, int b, uint64_t modulus);

  // The least or the greatest row, or -1 if there is none.
  int64_t Bound(int mask, bool is_greatest) const;

  // Sets `found[i]` for `rows[i]`. REQUIRES: no Add runs at the same time.
  void Contains(int mask, std::span<const uint64_t> rows, bool* found) const;

  int64_t Count(int mask, uint64_t first, uint64_t count) const;  // Of its members in that range.

  // Fills `rows` with the least members from `first` on, and gives how many there were.
  size_t List(int mask, uint64_t first, std::span<uint64_t> rows) const;

  int64_t bytes() const;

 private:
  void AddShifted(int mask, uint64_t first, uint64_t count,
                  const roaring::api::roaring64_bitmap_s& positions);

  // Makes it if need be. REQUIRES: `mutex_` is held.
  roaring::api::roaring64_bitmap_s* Find(int mask);

  std::mutex mutex_;
  std::map<int, roaring::api::roaring64_bitmap_s*> bitmaps_;
};

}  // namespace freshet::engine
