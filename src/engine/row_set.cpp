#include "engine/row_set.h"

#include <roaring/roaring64.h>

namespace freshet::engine {

RowSet::RowSet() : bitmap_(roaring64_bitmap_create(), roaring64_bitmap_free) {}

void RowSet::Add(std::span<const uint64_t> positions) {
  roaring64_bitmap_add_many(bitmap_.get(), positions.size(), positions.data());
}

void RowSet::Shrink() {
  roaring64_bitmap_run_optimize(bitmap_.get());
  roaring64_bitmap_shrink_to_fit(bitmap_.get());
}

int64_t RowSet::Count() const {
  return static_cast<int64_t>(roaring64_bitmap_get_cardinality(bitmap_.get()));
}

int64_t RowSet::bytes() const {
  constexpr uint64_t kBytesPerSet = 384, kBytesPerContainer = 96;
  roaring64_statistics_t sizes{};
  roaring64_bitmap_statistics(bitmap_.get(), &sizes);
  return static_cast<int64_t>(kBytesPerSet + sizes.n_containers * kBytesPerContainer +
                              sizes.n_bytes_array_containers + sizes.n_bytes_run_containers +
                              sizes.n_bytes_bitset_containers);
}

}  // namespace freshet::engine
