#include "work/sink/statistics.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "iceberg/bounds.h"
#include "iceberg/bytes.h"
#include "work/sink/plain_values.h"

namespace freshet::work {
namespace {

using Range = ChunkSummary::Range;

// Longer than any path, and than what a manifest keeps of any other string.
constexpr size_t kLongestExtreme = 8192;

template <typename Number>
int64_t CoverNumbers(const Leaf& /*leaf*/, std::string_view plain, std::optional<Range>& range) {
  using Limits = std::numeric_limits<Number>;
  Number low = Limits::has_infinity ? Limits::infinity() : Limits::max();
  Number high = Limits::has_infinity ? -Limits::infinity() : Limits::min();
  if (range) {
    low = iceberg::FromLittleEndian<Number>(range->least);
    high = iceberg::FromLittleEndian<Number>(range->greatest);
  }
  int64_t nans = 0;
  for (size_t start = 0; start < plain.size(); start += sizeof(Number)) {
    Number number;
    std::memcpy(&number, &plain[start], sizeof number);
    if constexpr (std::is_floating_point_v<Number>) nans += std::isnan(number);
    low = std::min(low, number);  // Both pass over a NaN.
    high = std::max(high, number);
  }
  if (low <= high) range = {iceberg::ToLittleEndian(low), iceberg::ToLittleEndian(high)};
  return nans;
}

int64_t CoverBytes(const Leaf& leaf, std::string_view plain, std::optional<Range>& range) {
  // The first byte mostly decides, and in a decimal it has the sign.
  const int sign = leaf.type.kind == iceberg::FieldKind::kDecimal ? 0x80 : 0;
  const auto key = [sign](std::string_view bytes) {
    return std::pair(bytes.empty() ? -1 : static_cast<uint8_t>(bytes.front()) ^ sign, bytes);
  };
  const auto take = [&] {
    size_t size = leaf.width;
    if (size == 0) {
      size = iceberg::FromLittleEndian<uint32_t>(plain.substr(0, sizeof(uint32_t)));
      plain.remove_prefix(sizeof(uint32_t));
    }
    return key(std::exchange(plain, plain.substr(size)).substr(0, size));
  };
  if (plain.empty()) return 0;
  auto low = range ? key(range->least) : take();
  auto high = range ? key(range->greatest) : low;
  while (!plain.empty()) {
    const auto value = take();
    if (value < low) low = value;
    if (high < value) high = value;
  }
  const size_t kept = std::max(kLongestExtreme, leaf.width);
  range = Range{std::string(low.second.substr(0, kept)), std::string(high.second.substr(0, kept))};
  return 0;
}

}  // namespace

int64_t ChunkSummary::Cover(const Leaf& leaf, std::string_view plain) {
  // In the order of Physical.
  static constexpr std::array kCovers = {CoverNumbers<uint8_t>,
                                         CoverNumbers<int32_t>,
                                         CoverNumbers<int64_t>,
                                         CoverNumbers<float>,
                                         CoverNumbers<double>,
                                         CoverBytes,
                                         CoverBytes};
  return kCovers[static_cast<int>(leaf.physical)](leaf, plain, range);
}

void LeafStatistics::Add(const Leaf& leaf, const ChunkSummary& chunk, int64_t stored_bytes) {
  values_ += chunk.values;
  nulls_ += chunk.nulls;
  nans_ += chunk.nans;
  stored_bytes_ += stored_bytes;
  if (!chunk.range) return;
  Value least = ReadPlainValue(leaf, chunk.range->least);
  Value greatest = ReadPlainValue(leaf, chunk.range->greatest);
  if (IsNull(least_) || least < least_) least_ = std::move(least);
  if (greatest_ < greatest) greatest_ = std::move(greatest);
}

iceberg::ColumnStats LeafStatistics::ForManifest(const Leaf& leaf) const {
  iceberg::ColumnStats stats{.field_id = leaf.id,
                             .value_count = values_,
                             .null_count = nulls_,
                             .size_bytes = stored_bytes_};
  if (leaf.type.IsFloating()) stats.nan_count = nans_;
  iceberg::SetBounds(stats, leaf.type, least_, greatest_);
  return stats;
}

}  // namespace freshet::work
