#include "table/regroup.h"

#include <algorithm>

namespace freshet::table {
namespace {

// Compressed.
constexpr int64_t kNarrowRowBytes = 64;

// Those that may want some of the group's rows.
std::span<const Slice> ReadersOf(std::span<const ExchangeFiles::Extent> group,
                                 std::span<const Slice> readers) {
  int64_t last = INT64_MIN;
  for (const ExchangeFiles::Extent& extent : group) last = std::max(last, extent.keys.last);
  const auto begin = std::ranges::lower_bound(readers, group.front().keys.first, {}, &Slice::last);
  return {begin, std::ranges::upper_bound(begin, readers.end(), last, {}, &Slice::first)};
}

std::vector<Slice> ShareReaders(std::span<const Slice> readers, int64_t count) {
  std::vector<Slice> parts;
  parts.reserve(count);
  for (int64_t i = 0; i < count; ++i) {
    parts.push_back({readers[std::ssize(readers) * i / count].first,
                     readers[std::ssize(readers) * (i + 1) / count - 1].last});
  }
  return parts;
}

}  // namespace

int64_t RowsWorth(const work::WrittenFile& file) {
  return std::max(file.rows, file.bytes / kNarrowRowBytes);
}

FanIn MeasureFanIn(const ExchangeFiles& files, const std::string& key,
                   std::span<const Slice> readers) {
  FanIn fan_in;
  for (const Slice& reader : readers) {
    const int64_t count = files.CountReaching(key, reader);
    fan_in.most = std::max(fan_in.most, count);
    fan_in.total += count;
  }
  return fan_in;
}

std::vector<FileGroup> PlanRegrouping(const ExchangeFiles& files, const std::string& key,
                                      std::span<const Slice> readers, const RegroupLimits& limits,
                                      bool is_sorted) {
  std::vector<FileGroup> groups;
  for (std::span<const ExchangeFiles::Extent> rest = files.Extents(key); !rest.empty();) {
    int64_t count = 0, rows = 0;
    for (; count < std::min<int64_t>(std::ssize(rest), limits.most_files); ++count) {
      const int64_t next = RowsWorth(*rest[count].file);
      if (!is_sorted && count > 0 && rows + next > limits.part_rows) break;
      rows += next;
    }
    const std::span<const ExchangeFiles::Extent> group = rest.first(count);
    rest = rest.subspan(count);
    const std::span<const Slice> wanting = ReadersOf(group, readers);
    if (wanting.empty()) continue;
    const int64_t parts = std::min<int64_t>(
        {(rows + limits.part_rows - 1) / limits.part_rows, std::ssize(wanting), limits.most_parts});
    groups.push_back({group, ShareReaders(wanting, parts)});
  }
  return groups;
}

}  // namespace freshet::table
