#include "engine/functions/row_masks.h"

#include <roaring/roaring64.h>

#include <algorithm>

#include "engine/functions/functions.h"
#include "engine/handle.h"
#include "engine/vector.h"

namespace freshet::engine {
namespace {

// The mask's number is a constant in every call.
int MaskNumber(duckdb_data_chunk input) { return VectorReader(input, 0).At<int32_t>(0); }

std::span<const uint64_t> RowIds(duckdb_data_chunk input) {
  return {&VectorReader(input, 1).At<uint64_t>(0), duckdb_data_chunk_get_size(input)};
}

bool* Flags(duckdb_vector output) { return static_cast<bool*>(duckdb_vector_get_data(output)); }

void Mark(FunctionState& state, duckdb_data_chunk input, duckdb_vector output) {
  state.masks.Add(MaskNumber(input), RowIds(input));
  std::fill_n(Flags(output), duckdb_data_chunk_get_size(input), true);
}

void Marked(FunctionState& state, duckdb_data_chunk input, duckdb_vector output) {
  state.masks.Contains(MaskNumber(input), RowIds(input), Flags(output));
}

}  // namespace

RowMasks::~RowMasks() {
  for (const auto& [mask, bitmap] : bitmaps_) roaring64_bitmap_free(bitmap);
}

void RowMasks::Add(int mask, std::span<const uint64_t> rows) {
  const std::scoped_lock lock(mutex_);
  roaring64_bitmap_t*& bitmap = bitmaps_[mask];
  if (bitmap == nullptr) bitmap = roaring64_bitmap_create();
  roaring64_bitmap_add_many(bitmap, rows.size(), rows.data());
}

void RowMasks::Contains(int mask, std::span<const uint64_t> rows, bool* found) const {
  const auto entry = bitmaps_.find(mask);
  roaring64_bulk_context_t context{};
  for (const uint64_t row : rows) {
    *found++ =
        entry != bitmaps_.end() && roaring64_bitmap_contains_bulk(entry->second, &context, row);
  }
}

int64_t RowMasks::bytes() const {
  size_t bytes = 0;
  for (const auto& [mask, bitmap] : bitmaps_) {
    bytes += roaring64_bitmap_portable_size_in_bytes(bitmap);
  }
  return static_cast<int64_t>(bytes);
}

void RegisterRowMasks(duckdb_connection connection, FunctionState& state) {
  const LogicalType flag = MakeType(DUCKDB_TYPE_BOOLEAN);
  const auto parameters = {DUCKDB_TYPE_INTEGER, DUCKDB_TYPE_BIGINT};
  Register(connection, state, {"freshet_mark", parameters, flag.get(), Mark, false, true});
  Register(connection, state, {"freshet_marked", parameters, flag.get(), Marked});
}

}  // namespace freshet::engine
