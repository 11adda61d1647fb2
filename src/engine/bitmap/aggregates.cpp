#include <algorithm>
#include <array>
#include <numeric>
#include <optional>
#include <type_traits>
#include <vector>

#include "engine/bitmap/bitmap.h"
#include "engine/functions/heap_aggregate.h"

namespace freshet::engine {
namespace {

// Neighbours then mostly share a container, which is found once and stays in the processor's cache.
void GroupByContainer(std::vector<uint64_t>& values) {
  constexpr size_t kGroups = 256;
  if (values.size() < kGroups) return;
  const auto group = [](uint64_t value) { return (value >> 16) % kGroups; };
  std::array<size_t, kGroups> starts{};
  for (const uint64_t value : values) ++starts[group(value)];
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), size_t{0});
  for (const uint64_t value : std::vector(values)) values[starts[group(value)]++] = value;
}

// A Roaring bitmap costs hundreds of bytes before its first member, so a small group has none.
class Union {
 public:
  void Add(uint64_t value) {
    pending_.push_back(value);
    if (pending_.size() >= std::clamp<size_t>(bitmap_bytes_ / 32, kFewPending, kMostPending))
      Flush();
  }

  void Take(const Bitmap& more) {
    // An OR walks both sides, so a few members are better added one by one.
    if (more.size() <= std::max<uint64_t>(kFewPending, bitmap_bytes_ / kBytesWalkedPerAdd)) {
      more.ForEachBatch(kFewPending, [&](std::span<const uint64_t> values) {
        for (const uint64_t value : values) Add(value);
      });
      return;
    }
    Flush();
    const BitmapMeter meter(bitmap_bytes_);
    bitmap_->Combine(Bitmap::Operation::kOr, more);
  }

  void Merge(const Union& other) {
    for (const uint64_t value : other.pending_) Add(value);
    if (other.bitmap_) Take(*other.bitmap_);
  }

  std::string Serialize() {
    if (!bitmap_ && pending_.size() == 1) return Bitmap::EncodeOne(pending_.front());
    Flush();
    const BitmapMeter meter(bitmap_bytes_);
    return bitmap_->Encode();
  }

  int64_t bytes() const { return bitmap_bytes_ + pending_.capacity() * sizeof(uint64_t); }

 private:
  // A larger bitmap lets more wait, in a fraction of its own memory.
  static constexpr size_t kFewPending = 64, kMostPending = 8192;
  static constexpr int64_t kBytesWalkedPerAdd = 1024;

  void Flush() {
    const BitmapMeter meter(bitmap_bytes_);
    if (!bitmap_) bitmap_.emplace();
    GroupByContainer(pending_);
    bitmap_->Add(pending_);
    pending_.clear();
  }

  std::vector<uint64_t> pending_;
  std::optional<Bitmap> bitmap_;
  int64_t bitmap_bytes_ = 0;
};

class Intersection {
 public:
  void Take(const Bitmap& other) {
    const BitmapMeter meter(bytes_);
    if (bitmap_) {
      bitmap_->Combine(Bitmap::Operation::kAnd, other);
    } else {
      bitmap_ = other.Copy();
    }
  }

  void Merge(const Intersection& other) { Take(*other.bitmap_); }

  std::string Serialize() {
    const BitmapMeter meter(bytes_);
    return bitmap_->Encode();
  }

  int64_t bytes() const { return bytes_; }

 private:
  std::optional<Bitmap> bitmap_;  // Set by the change that makes the state.
  int64_t bytes_ = 0;
};

void AddNumbers(duckdb_data_chunk input, Groups<Union>& groups) {
  const VectorReader values(input, 0);
  for (idx_t row = 0, rows = duckdb_data_chunk_get_size(input); row < rows; ++row) {
    if (!values.IsNull(row)) groups.Add(row, values.At<uint64_t>(row));
  }
}

// A join gives one bitmap to many rows in turn. It is decoded once, and a group takes it once.
template <typename State>
void AddBitmaps(duckdb_data_chunk input, Groups<State>& groups) {
  const VectorReader bitmaps(input, 0);
  std::optional<Bitmap> decoded;  // That of `last_row`.
  idx_t last_row = 0;
  for (idx_t row = 0, rows = duckdb_data_chunk_get_size(input); row < rows; ++row) {
    if (bitmaps.IsNull(row)) continue;
    const std::string_view bytes = bitmaps.Text(row);
    if constexpr (std::is_same_v<State, Union>) {
      if (const std::optional<uint64_t> value = Bitmap::DecodeOne(bytes)) {
        groups.Add(row, *value);
        continue;
      }
    }
    const std::string_view last = decoded ? bitmaps.Text(last_row) : std::string_view();
    if (!decoded || bytes.data() != last.data() || bytes.size() != last.size()) {
      decoded.reset();
      decoded = Bitmap::Decode(bytes);
    } else if (groups.AreSame(row, last_row)) {
      continue;
    }
    last_row = row;
    groups.Apply(row, [&](State& state) { state.Take(*decoded); });
  }
}

}  // namespace

void RegisterBitmapAggregates(duckdb_connection connection, FunctionState& state) {
  HeapAggregate<Union, AddNumbers>::Register(connection, state, "freshet_bitmap_agg",
                                             {DUCKDB_TYPE_UBIGINT});
  HeapAggregate<Union, AddBitmaps<Union>>::Register(connection, state, "freshet_bitmap_union",
                                                    {DUCKDB_TYPE_BLOB});
  HeapAggregate<Intersection, AddBitmaps<Intersection>>::Register(
      connection, state, "freshet_bitmap_intersect", {DUCKDB_TYPE_BLOB});
}

}  // namespace freshet::engine
