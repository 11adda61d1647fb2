#pragma once

#include <cstdint>
#include <memory>
#include <span>

namespace roaring::api {
struct roaring64_bitmap_s;
}

namespace freshet::engine {

// Positions of rows in one file, compressed. Several threads may read it at once.
class RowSet {
 public:
  RowSet();

  void Add(std::span<const uint64_t> positions);
  // Frees what only further additions would use.
  void Shrink();

  int64_t Count() const;
  int64_t bytes() const;

 private:
  friend class RowMasks;
  using Bitmap = roaring::api::roaring64_bitmap_s;

  std::unique_ptr<Bitmap, void (*)(Bitmap*)> bitmap_;
};

}  // namespace freshet::engine
