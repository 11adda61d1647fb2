#include "table/index/run_writer.h"

#include <fcntl.h>

#include <algorithm>
#include <deque>
#include <numeric>

#include "base/error.h"
#include "base/random.h"
#include "base/stop.h"
#include "storage/descriptor.h"
#include "storage/files.h"
#include "table/index/run_reader.h"

namespace freshet::table::index {
namespace {

// A read of about a kilobyte costs little more than its system call.
constexpr int64_t kEntriesPerBucket = 24;
// Entries are dealt among few buckets faster.
constexpr int64_t kEntriesPerPartialBucket = 256;

// A merge goes by ranges of keys that stay in the processor's cache.
constexpr int64_t kMergedRangeBytes = 384 << 10;
constexpr size_t kMostMergedRangeBytes = 8 << 20;

[[noreturn]] void FailCrowded() {
  Fail(ErrorKind::kUnsupported, "Some keys have too many rows for an index");
}

class RunWriter {
 public:
  RunWriter(Run run, int64_t buckets)
      : run_(std::move(run)), file_(run_.path, O_WRONLY | O_CREAT | O_EXCL) {
    run_.buckets = buckets;
    run_.salt = RandomBits();
    run_.entries = 0;
    run_.bytes = run_.OffsetOfOffset(buckets + 1);
  }
  ~RunWriter() {
    if (!is_finished_) storage::TryRemove(run_.path);
  }

  const Run& run() const { return run_; }

  // Writes the buckets that are left before `end`, to which all these entries belong.
  void Append(int64_t end, std::string_view entries) {
    std::vector<int64_t> starts = Measure(end, entries);
    std::vector<int64_t> next = starts;
    bytes_.resize_and_overwrite(starts.back(), [](char*, size_t size) { return size; });
    ForEachEntry(entries, [&](const Entry& entry) {
      int64_t& place = next[run_.BucketOf(entry.key) - first_];
      std::memcpy(&bytes_[place], entry.bytes().data(), entry.bytes().size());
      place += std::ssize(entry.bytes());
    });
    for (int64_t i = 0; i < end - first_; ++i) {
      const uint64_t checksum = run_.Checksum(first_ + i, {&bytes_[starts[i]], &bytes_[next[i]]});
      std::memcpy(&bytes_[next[i]], &checksum, sizeof checksum);
    }
    for (int64_t& start : starts) start += run_.bytes;
    file_.Write(run_.bytes, bytes_);
    file_.Write(run_.OffsetOfOffset(first_),
                {reinterpret_cast<const char*>(starts.data()), std::span(starts).size_bytes()});
    run_.bytes = starts.back();
    first_ = end;
  }

  // The header comes last, so a killed process leaves nothing that passes for a run.
  Run Finish(int64_t entries) {
    Ensure(first_ == run_.buckets && run_.entries == entries, "a run has an entry for each row");
    file_.Write(0, run_.Header());
    is_finished_ = true;
    return run_;
  }

 private:
  // Where each of those buckets starts among them, and the last ends.
  std::vector<int64_t> Measure(int64_t end, std::string_view entries) {
    std::vector<int64_t> sizes(end - first_ + 1, sizeof(uint64_t));
    ForEachEntry(entries, [&](const Entry& entry) {
      sizes[run_.BucketOf(entry.key) - first_] += std::ssize(entry.bytes());
      ++run_.entries;
    });
    if (std::ranges::max(sizes) > kMostBucketBytes) FailCrowded();
    std::exclusive_scan(sizes.begin(), sizes.end(), sizes.begin(), int64_t{0});
    return sizes;
  }

  Run run_;
  const storage::Descriptor file_;
  int64_t first_ = 0;  // The next bucket.
  std::string bytes_;
  bool is_finished_ = false;
};

// Appends the part's entries with keys from `first` to `last`.
void CopyEntries(RunReader& reader, const RunPart& part, uint64_t first, uint64_t last,
                 std::string& entries) {
  reader.ReadRange(first, last, [&](std::string_view bucket) {
    if (entries.size() > kMostMergedRangeBytes) FailCrowded();
    const size_t before = entries.size();
    entries.resize_and_overwrite(before + bucket.size(), [&](char* bytes, size_t) {
      char* out = bytes + before;
      ForEachEntry(bucket, [&](const Entry& entry) {
        const int number = part.numbers[entry.file];
        if (number == RunPart::kLeftOut || entry.key < first || entry.key > last) return;
        Entry{entry.key, static_cast<uint16_t>(number), entry.row}.WriteHead(out);
        std::memcpy(out + Entry::kHeadBytes, entry.row.data(), entry.row.size());
        out += entry.bytes().size();
      });
      return out - bytes;
    });
  });
}

}  // namespace

Run WritePartialRun(Run run, std::string_view entries, int64_t count) {
  RunWriter writer(std::move(run), count / kEntriesPerPartialBucket + 1);
  writer.Append(writer.run().buckets, entries);
  return writer.Finish(count);
}

Run MergeRuns(Run run, std::span<const RunPart> parts, int64_t count, const std::stop_token& stop) {
  std::string buffer, entries;
  std::deque<RunReader> readers;
  int64_t bytes = 0;
  for (const RunPart& part : parts) {
    readers.emplace_back(*part.run, buffer);
    bytes += part.run->bytes;
  }
  RunWriter writer(std::move(run), count / kEntriesPerBucket + 1);
  const Run& merged = writer.run();
  const int64_t step = merged.buckets / (bytes / kMergedRangeBytes + 1) + 1;
  for (int64_t bucket = 0; bucket < merged.buckets; bucket += step) {
    ThrowIfStopped(stop);
    const int64_t end = std::min(bucket + step, merged.buckets);
    const uint64_t last = end == merged.buckets ? UINT64_MAX : merged.FirstKeyOf(end) - 1;
    entries.clear();
    for (size_t i = 0; i < parts.size(); ++i) {
      CopyEntries(readers[i], parts[i], merged.FirstKeyOf(bucket), last, entries);
    }
    writer.Append(end, entries);
  }
  return writer.Finish(count);
}

}  // namespace freshet::table::index
