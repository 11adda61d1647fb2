#include "engine/functions/row_masks.h"

#include <roaring/roaring64.h>

#include <algorithm>
#include <array>
#include <memory>

#include "engine/functions/functions.h"
#include "engine/handle.h"
#include "engine/row_set.h"
#include "engine/vector.h"

namespace freshet::engine {
namespace {

using Bitmap = std::unique_ptr<roaring64_bitmap_t, decltype(&roaring64_bitmap_free)>;

// Rows that lie within this range, as those of a scan do, are looked up all at once.
constexpr uint64_t kWindow = 8192;

// Sets `marked[i]` if the bitmap has `first + i`, and leaves the others.
void MarkWindow(const roaring64_bitmap_t* bitmap, uint64_t first, std::span<bool> marked) {
  std::array<uint64_t, 64> members{};
  roaring64_iterator_t* iterator = roaring64_iterator_create(bitmap);
  bool has_more = roaring64_iterator_move_equalorlarger(iterator, first);
  while (has_more) {
    const uint64_t count = roaring64_iterator_read(iterator, members.data(), members.size());
    uint64_t i = 0;
    for (; i < count && members[i] - first < marked.size(); ++i) marked[members[i] - first] = true;
    has_more = i == members.size();
  }
  roaring64_iterator_free(iterator);
}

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

void MarkBitmap(FunctionState& state, duckdb_data_chunk input, duckdb_vector output) {
  const VectorReader firsts(input, 1), counts(input, 2), bitmaps(input, 3);
  for (idx_t row = 0; row < duckdb_data_chunk_get_size(input); ++row) {
    Flags(output)[row] = state.masks.AddBitmap(MaskNumber(input), firsts.At<uint64_t>(row),
                                               counts.At<uint64_t>(row), bitmaps.Text(row));
  }
}

// Called for one row.
void MarkDifferences(FunctionState& state, duckdb_data_chunk input, duckdb_vector output) {
  state.masks.AddDifferences(MaskNumber(input), VectorReader(input, 1).At<int32_t>(0),
                             VectorReader(input, 2).At<int32_t>(0),
                             VectorReader(input, 3).At<uint64_t>(0));
  *Flags(output) = true;
}

void MaskBound(FunctionState& state, duckdb_data_chunk input, duckdb_vector output) {
  std::fill_n(static_cast<int64_t*>(duckdb_vector_get_data(output)),
              duckdb_data_chunk_get_size(input),
              state.masks.Bound(MaskNumber(input), VectorReader(input, 1).At<bool>(0)));
}

void Marked(FunctionState& state, duckdb_data_chunk input, duckdb_vector output) {
  state.masks.Contains(MaskNumber(input), RowIds(input), Flags(output));
}

}  // namespace

RowMasks::~RowMasks() {
  for (const auto& [mask, bitmap] : bitmaps_) roaring64_bitmap_free(bitmap);
}

roaring64_bitmap_t* RowMasks::Find(int mask) {
  roaring64_bitmap_t*& bitmap = bitmaps_[mask];
  if (bitmap == nullptr) bitmap = roaring64_bitmap_create();
  return bitmap;
}

void RowMasks::Add(int mask, std::span<const uint64_t> rows) {
  const std::scoped_lock lock(mutex_);
  roaring64_bitmap_add_many(Find(mask), rows.size(), rows.data());
}

void RowMasks::AddAll(const RowMasks& other) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [mask, rows] : other.bitmaps_) roaring64_bitmap_or_inplace(Find(mask), rows);
}

bool RowMasks::AddBitmap(int mask, uint64_t first, uint64_t count, std::string_view bytes) {
  const Bitmap positions(roaring64_bitmap_portable_deserialize_safe(bytes.data(), bytes.size()),
                         roaring64_bitmap_free);
  const char* problem = nullptr;
  if (!positions || !roaring64_bitmap_internal_validate(positions.get(), &problem)) return false;
  AddShifted(mask, first, count, *positions);
  return true;
}

void RowMasks::AddPositions(int mask, uint64_t first, uint64_t count, const RowSet& positions) {
  AddShifted(mask, first, count, *positions.bitmap_);
}

void RowMasks::AddShifted(int mask, uint64_t first, uint64_t count,
                          const roaring64_bitmap_t& positions) {
  Bitmap within(nullptr, roaring64_bitmap_free);
  if (roaring64_bitmap_maximum(&positions) >= count) {
    within.reset(roaring64_bitmap_copy(&positions));
    roaring64_bitmap_remove_range_closed(within.get(), count, UINT64_MAX);
  }
  const Bitmap rows(roaring64_bitmap_add_offset(within ? within.get() : &positions, first),
                    roaring64_bitmap_free);
  const std::scoped_lock lock(mutex_);
  roaring64_bitmap_or_inplace(Find(mask), rows.get());
}

void RowMasks::AddDifferences(int mask, int a, int b, uint64_t modulus) {
  const std::scoped_lock lock(mutex_);
  const Bitmap differences(roaring64_bitmap_xor(Find(a), Find(b)), roaring64_bitmap_free);
  roaring64_iterator_t* iterator = roaring64_iterator_create(differences.get());
  std::array<uint64_t, 1024> rows{};
  while (const uint64_t count = roaring64_iterator_read(iterator, rows.data(), rows.size())) {
    for (uint64_t i = 0; i < count; ++i) rows[i] %= modulus;
    roaring64_bitmap_add_many(Find(mask), count, rows.data());
  }
  roaring64_iterator_free(iterator);
}

int64_t RowMasks::Bound(int mask, bool is_greatest) const {
  const auto entry = bitmaps_.find(mask);
  if (entry == bitmaps_.end() || roaring64_bitmap_is_empty(entry->second)) return -1;
  return static_cast<int64_t>(is_greatest ? roaring64_bitmap_maximum(entry->second)
                                          : roaring64_bitmap_minimum(entry->second));
}

void RowMasks::Contains(int mask, std::span<const uint64_t> rows, bool* found) const {
  const auto entry = bitmaps_.find(mask);
  if (entry == bitmaps_.end() || rows.empty()) {
    std::fill_n(found, rows.size(), false);
    return;
  }
  // The union of the offsets' bits bounds them all, and is quicker to find than the greatest.
  const uint64_t first = rows.front();
  uint64_t offsets = 0, gaps = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    offsets |= rows[i] - first;
    gaps |= (rows[i] - first) ^ i;
  }
  if (gaps == 0) {
    std::fill_n(found, rows.size(), false);
    MarkWindow(entry->second, first, {found, rows.size()});
    return;
  }
  if (offsets < kWindow) {
    std::array<bool, kWindow> marked{};
    MarkWindow(entry->second, first, std::span(marked).first(offsets + 1));
    for (const uint64_t row : rows) *found++ = marked[row - first];
    return;
  }
  roaring64_bulk_context_t context{};
  for (const uint64_t row : rows) {
    *found++ = roaring64_bitmap_contains_bulk(entry->second, &context, row);
  }
}

int64_t RowMasks::Count(int mask, uint64_t first, uint64_t count) const {
  const auto entry = bitmaps_.find(mask);
  if (entry == bitmaps_.end()) return 0;
  return static_cast<int64_t>(
      roaring64_bitmap_range_cardinality(entry->second, first, first + count));
}

size_t RowMasks::List(int mask, uint64_t first, std::span<uint64_t> rows) const {
  const auto entry = bitmaps_.find(mask);
  if (entry == bitmaps_.end()) return 0;
  roaring64_iterator_t* iterator = roaring64_iterator_create(entry->second);
  const size_t count = roaring64_iterator_move_equalorlarger(iterator, first)
                           ? roaring64_iterator_read(iterator, rows.data(), rows.size())
                           : 0;
  roaring64_iterator_free(iterator);
  return count;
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
  const auto bitmap = {DUCKDB_TYPE_INTEGER, DUCKDB_TYPE_BIGINT, DUCKDB_TYPE_BIGINT,
                       DUCKDB_TYPE_BLOB};
  Register(connection, state, {"freshet_mark_bitmap", bitmap, flag.get(), MarkBitmap, false, true});
  const auto pair = {DUCKDB_TYPE_INTEGER, DUCKDB_TYPE_INTEGER, DUCKDB_TYPE_INTEGER,
                     DUCKDB_TYPE_BIGINT};
  Register(connection, state,
           {"freshet_mark_differences", pair, flag.get(), MarkDifferences, false, true});
  const auto end = {DUCKDB_TYPE_INTEGER, DUCKDB_TYPE_BOOLEAN};
  Register(connection, state,
           {"freshet_mask_bound", end, MakeType(DUCKDB_TYPE_BIGINT).get(), MaskBound});
}

}  // namespace freshet::engine
