#include "table/index/run_writer.h"

#include <fcntl.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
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
constexpr int64_t kEntriesPerPartialBucket = 256, kFewPartialBuckets = 1024;

// A merge goes by ranges of keys that stay in the processor's cache.
constexpr int64_t kMergedRangeBytes = 384 << 10;
constexpr size_t kMostMergedRangeBytes = 8 << 20;

[[noreturn]] void FailCrowded() {
  Fail(ErrorKind::kUnsupported, "Some keys have too many rows for an index");
}

// Some buckets that follow each other, as they are stored.
class BucketRange {
 public:
  // Takes the buckets from `first` to before `end`, to which all these entries belong.
  void Fill(const Run& run, int64_t first, int64_t end, std::string_view entries) {
    first_ = first;
    Measure(run, end, entries);
    std::vector<int64_t> next = starts_;
    bytes_.resize_and_overwrite(starts_.back(), [](char*, size_t size) { return size; });
    ForEachEntry(entries, [&](const Entry& entry) {
      int64_t& place = next[run.BucketOf(entry.key) - first];
      std::memcpy(&bytes_[place], entry.bytes().data(), entry.bytes().size());
      place += std::ssize(entry.bytes());
    });
    for (int64_t i = 0; i < end - first; ++i) {
      const uint64_t checksum = run.Checksum(first + i, {&bytes_[starts_[i]], &bytes_[next[i]]});
      std::memcpy(&bytes_[next[i]], &checksum, sizeof checksum);
    }
  }

  // Makes them the run's last buckets so far.
  void AppendTo(Run& run) {
    for (int64_t& start : starts_) start += run.bytes;
    run.bytes = starts_.back();
    run.entries += entries_;
  }

  // REQUIRES: they have been appended.
  void Write(const Run& run, const storage::Descriptor& file) const {
    file.Write(starts_.front(), bytes_);
    file.Write(run.OffsetOfOffset(first_),
               {reinterpret_cast<const char*>(starts_.data()), std::span(starts_).size_bytes()});
  }

 private:
  void Measure(const Run& run, int64_t end, std::string_view entries) {
    starts_.assign(end - first_ + 1, sizeof(uint64_t));
    entries_ = 0;
    ForEachEntry(entries, [&](const Entry& entry) {
      starts_[run.BucketOf(entry.key) - first_] += std::ssize(entry.bytes());
      ++entries_;
    });
    if (std::ranges::max(starts_) > kMostBucketBytes) FailCrowded();
    std::exclusive_scan(starts_.begin(), starts_.end(), starts_.begin(), int64_t{0});
  }

  int64_t first_ = 0, entries_ = 0;
  std::vector<int64_t> starts_;  // Of each bucket, and where the last ends.
  std::string bytes_;
};

// A run's file, which is removed unless it is finished.
struct RunDraft {
  RunDraft(Run named, int64_t buckets)
      : run(std::move(named)), file(run.path, O_WRONLY | O_CREAT | O_EXCL) {
    run.buckets = buckets;
    run.salt = RandomBits();
    run.entries = 0;
    run.bytes = run.OffsetOfOffset(buckets + 1);
  }
  ~RunDraft() {
    if (!is_finished) storage::TryRemove(run.path);
  }

  // The header comes last, so a killed process leaves nothing that passes for a run.
  Run Finish(int64_t entries) {
    Ensure(run.entries == entries, "a run has an entry for each row");
    file.Write(0, run.Header());
    is_finished = true;
    return run;
  }

  Run run;
  const storage::Descriptor file;
  bool is_finished = false;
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
  const int64_t buckets = std::max(count / kEntriesPerPartialBucket,
                                   std::min(count / kEntriesPerBucket, kFewPartialBuckets));
  RunDraft draft(std::move(run), buckets + 1);
  BucketRange all;
  all.Fill(draft.run, 0, draft.run.buckets, entries);
  all.AppendTo(draft.run);
  all.Write(draft.run, draft.file);
  return draft.Finish(count);
}

// Each helper takes the next range of buckets. Ranges are placed in the file in their order.
class RunMerge::State {
 public:
  State(Run run, std::vector<RunPart> parts, int64_t count)
      : parts_(std::move(parts)),
        count_(count),
        draft_(std::move(run), count / kEntriesPerBucket + 1),
        layout_(draft_.run) {
    int64_t bytes = 0;
    for (const RunPart& part : parts_) bytes += part.run->bytes;
    step_ = layout_.buckets / (bytes / kMergedRangeBytes + 1) + 1;
  }

  std::optional<Run> Help(const std::stop_token& stop) {
    try {
      return MergeRanges(stop);
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
      placed_more_.notify_all();
      std::rethrow_exception(failure_);
    }
  }

 private:
  std::optional<Run> MergeRanges(const std::stop_token& stop) {
    std::string buffer, entries;
    std::deque<RunReader> readers;
    BucketRange range;
    for (int64_t first = 0; (first = next_.fetch_add(step_)) < layout_.buckets;) {
      ThrowIfStopped(stop);
      // Only now, as the parts may be removed once all ranges are written.
      while (readers.size() < parts_.size()) {
        readers.emplace_back(*parts_[readers.size()].run, buffer);
      }
      const int64_t end = std::min(first + step_, layout_.buckets);
      const uint64_t last = end == layout_.buckets ? UINT64_MAX : layout_.FirstKeyOf(end) - 1;
      entries.clear();
      for (size_t i = 0; i < parts_.size(); ++i) {
        CopyEntries(readers[i], parts_[i], layout_.FirstKeyOf(first), last, entries);
      }
      range.Fill(layout_, first, end, entries);
      Place(range, first, end);
      range.Write(layout_, draft_.file);
      const int64_t written = written_ += end - first;
      if (written == layout_.buckets) return draft_.Finish(count_);
    }
    const std::scoped_lock lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
    return std::nullopt;
  }

  void Place(BucketRange& range, int64_t first, int64_t end) {
    std::unique_lock lock(mutex_);
    placed_more_.wait(lock, [&] { return failure_ || placed_ == first; });
    if (failure_) std::rethrow_exception(failure_);
    range.AppendTo(draft_.run);
    placed_ = end;
    placed_more_.notify_all();
  }

  const std::vector<RunPart> parts_;
  const int64_t count_;
  RunDraft draft_;
  const Run layout_;  // The run before it has any bucket.

  // All count buckets.
  int64_t step_ = 0, placed_ = 0;
  std::atomic<int64_t> next_ = 0, written_ = 0;

  std::mutex mutex_;
  std::condition_variable placed_more_;
  std::exception_ptr failure_;
};

RunMerge::RunMerge(Run run, std::vector<RunPart> parts, int64_t count)
    : state_(std::make_unique<State>(std::move(run), std::move(parts), count)) {}

RunMerge::~RunMerge() = default;

std::optional<Run> RunMerge::Help(const std::stop_token& stop) { return state_->Help(stop); }

}  // namespace freshet::table::index
