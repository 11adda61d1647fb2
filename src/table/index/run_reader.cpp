#include "table/index/run_reader.h"

#include <fcntl.h>

#include <algorithm>
#include <numeric>

#include "iceberg/bytes.h"

namespace freshet::table::index {
namespace {

// Copying a shorter gap costs less than another system call.
constexpr int64_t kLongestBridgedGap = 2 << 10;
constexpr int64_t kLongestJoinedRead = 128 << 10;

constexpr size_t kKeysAtOnce = 4096;

// Among few keys, the branches of a binary search cost more than they save.
bool IsAmong(std::span<const uint64_t> keys, uint64_t key) {
  return keys.size() <= 16 ? std::ranges::contains(keys, key)
                           : std::ranges::binary_search(keys, key);
}

}  // namespace

RunReader::RunReader(const Run& run, std::string& buffer)
    : run_(run), file_(run.path, O_RDONLY), buffer_(buffer) {}

template <typename Visit>
void RunReader::ReadBytes(std::span<const storage::ByteRange> ranges, const Visit& visit) {
  for (size_t first = 0, end = 1; first < ranges.size(); first = end++) {
    const int64_t offset = ranges[first].begin;
    while (end < ranges.size() && ranges[end].begin - ranges[end - 1].end <= kLongestBridgedGap &&
           ranges[end].end - offset <= kLongestJoinedRead) {
      ++end;
    }
    const size_t size = ranges[end - 1].end - offset;
    if (buffer_.size() < size) buffer_.resize(size);
    if (file_.Read(offset, {buffer_.data(), size}) != size) FailDamagedRun(run_.path);
    for (size_t i = first; i < end; ++i) {
      visit(i,
            std::string_view(&buffer_[ranges[i].begin - offset], &buffer_[ranges[i].end - offset]));
    }
  }
}

template <typename Visit>
void RunReader::ReadBuckets(std::span<const int64_t> buckets, const Visit& visit) {
  constexpr int64_t kChecksumBytes = sizeof(uint64_t);
  std::vector<storage::ByteRange> offsets, ranges;
  offsets.reserve(buckets.size());
  ranges.reserve(buckets.size());
  for (const int64_t bucket : buckets) {
    offsets.push_back({run_.OffsetOfOffset(bucket), run_.OffsetOfOffset(bucket + 2)});
  }
  ReadBytes(offsets, [&](size_t /*index*/, std::string_view bytes) {
    const auto begin = iceberg::FromLittleEndian<int64_t>(bytes);
    const auto end = iceberg::FromLittleEndian<int64_t>(bytes.substr(sizeof begin));
    if (begin < (ranges.empty() ? 0 : ranges.back().end) || end < begin || end > run_.bytes ||
        end - begin < kChecksumBytes || end - begin > kMostBucketBytes) {
      FailDamagedRun(run_.path);
    }
    ranges.push_back({begin, end});
  });
  ReadBytes(ranges, [&](size_t index, std::string_view bytes) {
    const std::string_view entries = bytes.substr(0, bytes.size() - kChecksumBytes);
    const auto checksum = iceberg::FromLittleEndian<uint64_t>(bytes.substr(entries.size()));
    if (checksum != run_.Checksum(buckets[index], entries)) FailDamagedRun(run_.path);
    visit(index, entries);
  });
}

void RunReader::Find(std::span<const uint64_t> keys,
                     const std::function<void(const Entry&)>& visit) {
  std::vector<int64_t> buckets;
  std::vector<size_t> starts;  // Of each bucket's keys.
  while (!keys.empty()) {
    const size_t count = std::min(keys.size(), kKeysAtOnce);
    buckets.clear();
    starts.clear();
    for (size_t i = 0; i < count; ++i) {
      const int64_t bucket = run_.BucketOf(keys[i]);
      if (!buckets.empty() && buckets.back() == bucket) continue;
      buckets.push_back(bucket);
      starts.push_back(i);
    }
    starts.push_back(count);
    ReadBuckets(buckets, [&](size_t index, std::string_view entries) {
      const auto wanted = keys.subspan(starts[index], starts[index + 1] - starts[index]);
      ForEachEntry(entries, [&](const Entry& entry) {
        if (IsAmong(wanted, entry.key)) visit(entry);
      });
    });
    keys = keys.subspan(count);
  }
}

void RunReader::ReadRange(uint64_t first, uint64_t last,
                          const std::function<void(std::string_view entries)>& visit) {
  std::vector<int64_t> buckets(run_.BucketOf(last) - run_.BucketOf(first) + 1);
  std::ranges::iota(buckets, run_.BucketOf(first));
  ReadBuckets(buckets, [&](size_t /*index*/, std::string_view entries) { visit(entries); });
}

}  // namespace freshet::table::index
