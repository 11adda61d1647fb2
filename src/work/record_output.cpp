#include "work/record_output.h"

#include <algorithm>
#include <mutex>
#include <numeric>
#include <optional>

#include "base/error.h"
#include "base/profile.h"
#include "base/random.h"
#include "engine/database.h"
#include "scan/open_source.h"
#include "scan/records/files.h"
#include "scan/records/tally_table.h"
#include "storage/files.h"

namespace freshet::work {
namespace {

// Records are held until they make a *run*, which is then written bucket by bucket. A run should
// stay in the CPU's cache, and yet give each bucket a block that is worth a read.
constexpr size_t kLeastRunRecords = 60'000, kRecordsPerBucket = 256;

// If one row in so many found its tally there already, a longer run is worth its memory.
constexpr size_t kRowsPerRepeat = 12;

// How many bounds are at most the key. It has no branch that depends on the key, which is random.
uint32_t BucketOfKey(std::span<const int64_t> bounds, int64_t key) {
  if (bounds.empty()) return 0;
  size_t first = 0;
  for (size_t count = bounds.size(); count > 1; count -= count / 2) {
    first += count / 2 * static_cast<size_t>(bounds[first + count / 2] <= key);
  }
  return first + static_cast<size_t>(bounds[first] <= key);
}

// Without a branch for NULLs, which may be anywhere.
void CopyToRecords(std::span<const engine::ColumnView> columns, size_t rows,
                   int64_t* __restrict records) {
  const size_t width = columns.size();
  for (const engine::ColumnView& column : columns) {
    Ensure(column.width() == sizeof(int64_t), "the columns of records are BIGINT");
    for (size_t row = 0; row < rows; ++row) {
      records[row * width] = column.At<int64_t>(row) & -static_cast<int64_t>(!column.IsNull(row));
    }
    ++records;
  }
}

class RunPacker {
 public:
  RunPacker(const RecordOutput& output, const std::string& job, int64_t memory_bytes)
      : output_(output),
        width_(output.width),
        account_(job),
        written_{storage::Child(output.folder, RandomUuid() + ".records")},
        file_(written_.path, width_),
        most_run_records_(memory_bytes / (scan::records::TallyTable::BytesPerTally(width_) + 8)),
        run_records_(std::min(std::max(kLeastRunRecords, output.bounds.size() * kRecordsPerBucket),
                              most_run_records_)) {
    if (output.adds_up) tallies_.emplace(width_, account_);
  }

  void Add(std::span<const engine::ColumnView> columns, size_t rows) {
    Ensure(columns.size() == width_, "records have the declared columns");
    const std::scoped_lock lock(mutex_);
    const size_t start = tallies_ ? 0 : run_rows_ * width_;
    records_.Reserve(start + rows * width_);
    CopyToRecords(columns, rows, records_.data() + start);
    run_rows_ += rows;
    if (tallies_) tallies_->Add({records_.data(), rows * width_});

    const size_t held = Run().size() / width_;
    if (held < run_records_) return;
    if ((run_rows_ - held) * kRowsPerRepeat > run_rows_ && run_records_ * 2 <= most_run_records_) {
      run_records_ *= 2;
    } else {
      WriteRun();
    }
  }

  WrittenFile Finish() {
    WriteRun();
    written_.bytes = file_.Finish();
    return written_;
  }

 private:
  std::span<const int64_t> Run() const {
    return tallies_ ? tallies_->All() : std::span(records_.data(), run_rows_ * width_);
  }

  // A counting sort by bucket, of the records' places.
  void WriteRun() {
    const std::span<const int64_t> run = Run();
    const size_t count = run.size() / width_;
    std::vector<uint32_t> ends(output_.bounds.size() + 2);
    buckets_.resize(count);
    order_.resize(count);
    for (size_t i = 0; i < count; ++i) {
      buckets_[i] = BucketOfKey(output_.bounds, run[i * width_]);
      ++ends[buckets_[i] + 1];
    }
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    for (size_t i = 0; i < count; ++i) order_[ends[buckets_[i]]++] = i;
    for (size_t bucket = 0, next = 0; next < count; ++bucket) {
      while (next < ends[bucket]) {
        const size_t size = std::min(ends[bucket] - next, scan::records::kMostBlockRecords);
        WriteBlock(run, std::span(order_).subspan(next, size));
        next += size;
      }
    }
    written_.rows += static_cast<int64_t>(count);
    run_rows_ = 0;
    if (tallies_) tallies_->Clear();
  }

  void WriteBlock(std::span<const int64_t> run, std::span<const uint32_t> places) {
    block_.Reserve(places.size() * width_);
    int64_t* next = block_.data();
    for (const uint32_t place : places) next = std::copy_n(&run[place * width_], width_, next);
    file_.AddBlock({block_.data(), next});
  }

  const RecordOutput& output_;
  const size_t width_;
  MemoryAccount account_;
  WrittenFile written_;
  scan::records::FileWriter file_;
  const size_t most_run_records_;
  size_t run_records_;
  size_t run_rows_ = 0;  // That went into the run.
  std::optional<scan::records::TallyTable> tallies_;
  scan::records::Words records_{account_};  // The run, or with tallies the latest chunk.
  scan::records::Words block_{account_};
  std::vector<uint32_t> buckets_, order_;
  std::mutex mutex_;
};

}  // namespace

Outcome WriteRecords(const engine::Query& query, const RecordOutput& output, const Lease& lease,
                     const std::string& scratch, const std::stop_token& stop) {
  const int64_t reserved_bytes = lease.bytes() / 4;
  RunPacker packer(output, lease.holder(), reserved_bytes);
  engine::Database database(lease, storage::Child(scratch, "spill"), stop, reserved_bytes);
  database.Prepare(query, scan::kReaders);
  database.Drain(query.select, /*in_order=*/false,
                 [&](auto columns, size_t rows) { packer.Add(columns, rows); });
  return {.files = {packer.Finish()}, .notes = database.TakeNotes()};
}

}  // namespace freshet::work
