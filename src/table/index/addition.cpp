#include "table/index/addition.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "base/fault.h"
#include "base/profile.h"
#include "base/random.h"
#include "engine/database.h"
#include "scan/open_source.h"
#include "scan/packed_rows.h"
#include "storage/files.h"

namespace freshet::table::index {
namespace {

// A small buffer stays in the processor's cache, and needs no fresh pages. But a merge reads from
// every partial run for each range of keys, so they must be few.
constexpr int64_t kSmallestPartialRun = 3 << 19, kLargestPartialRun = 32 << 20;
constexpr int64_t kPartialRuns = 32, kUsualEntryBytes = 32;

constexpr int64_t kEntriesWorthAThread = 50'000;

// A run is merged once the smaller ones have a quarter of its rows, or if that costs next to
// nothing.
constexpr int64_t kRunGrowth = 4;
constexpr int64_t kEntriesNotWorthARun = 16'384;

// Gathers entries, and writes a partial run whenever they fill its memory. Thread-safe.
class EntryBuffer {
 public:
  EntryBuffer(const std::string& folder, int64_t capacity)
      : folder_(folder),
        capacity_(capacity),
        bytes_(std::make_unique_for_overwrite<char[]>(capacity + kLongestEntry)) {}

  // The columns are the key, the file and the row's values.
  void Add(std::span<const engine::ColumnView> columns, size_t rows) {
    const std::scoped_lock lock(mutex_);
    for (size_t row = 0; row < rows; ++row) {
      if (size_ >= capacity_) Flush();
      char* const head = bytes_.get() + size_;
      char* const begin = head + Entry::kHeadBytes;
      const char* end = scan::PackRow(columns.subspan(2), row, begin, head + kLongestEntry);
      if (end == nullptr) Fail(ErrorKind::kUnsupported, "A row's state is too wide for an index");
      Entry{static_cast<uint64_t>(columns[0].At<int64_t>(row)),
            static_cast<uint16_t>(columns[1].At<int64_t>(row)),
            {begin, end}}
          .WriteHead(head);
      size_ += end - head;
      ++count_;
    }
  }

  std::vector<Run> Finish() {
    Flush();
    return std::move(runs_);
  }

 private:
  static constexpr int64_t kLongestEntry = Entry::kHeadBytes + Entry::kMostRowBytes;

  void Flush() {
    runs_.push_back(WritePartialRun({.path = storage::Child(folder_, RandomUuid())},
                                    {bytes_.get(), static_cast<size_t>(size_)}, count_));
    size_ = count_ = 0;
  }

  const std::string& folder_;
  const int64_t capacity_;
  const std::unique_ptr<char[]> bytes_;
  std::mutex mutex_;
  int64_t size_ = 0, count_ = 0;
  std::vector<Run> runs_;
};

}  // namespace

Addition::Addition(KeyIndex& index, const StoredState& stored, const Coverage& coverage,
                   const std::string& folder)
    : index_(index), stored_(stored), coverage_(coverage), folder_(folder) {
  for (const int file : coverage.uncovered) {
    files_.push_back({.change = {.file = stored.files[file].change.file}});
    files_.back().change.after.emplace();
  }
}

std::vector<work::Piece> Addition::ReadFiles(const work::Executor& executor) {
  std::vector<work::Piece> pieces =
      work::PiecesOf(executor.Batches(files_), std::bind_front(&Addition::SelectEntries, this));
  for (work::Piece& piece : pieces) {
    piece.run = std::bind_front(&Addition::WriteEntries, this);
    piece.split = nullptr;  // Fewer rows would take no less memory.
  }
  return pieces;
}

work::Unit Addition::SelectEntries(const scan::Batch& batch) const {
  std::string others;
  for (const iceberg::Field& field : std::span(stored_.fields).subspan(1)) {
    others += ", " + scan::FieldName(field.id);
  }
  scan::Reader reader;
  return {
      reader.Finish(Format("SELECT {} AS hi, row_id >> {} AS file, row_id & {} AS pos{} FROM ({})",
                           scan::FieldName(stored_.fields.front().id), scan::kPositionBits,
                           (int64_t{1} << scan::kPositionBits) - 1, others,
                           reader.Read(stored_.table, stored_.fields, batch)))};
}

work::Outcome Addition::WriteEntries(const work::Unit& unit, const Lease& lease,
                                     const std::string& scratch, const std::stop_token& stop) {
  const ProfileStep step("Index new files");
  // Writing the buffer takes as much again.
  const int64_t wanted = scan::Batch::All(files_).Rows() * kUsualEntryBytes / kPartialRuns;
  const int64_t capacity =
      std::min(lease.bytes() / 8, std::clamp(wanted, kSmallestPartialRun, kLargestPartialRun));
  EntryBuffer buffer(folder_, capacity);
  engine::Database database(lease, storage::Child(scratch, "spill"), stop, 2 * capacity);
  database.Prepare(unit.query, scan::kReaders);
  database.Drain(unit.query.select, /*in_order=*/false,
                 std::bind_front(&EntryBuffer::Add, &buffer));
  std::vector<Run> runs = buffer.Finish();
  for (const Run& run : runs) step.AddRows(run.entries);
  const std::scoped_lock lock(mutex_);
  partial_runs_.append_range(runs);
  return {};
}

std::vector<work::Piece> Addition::Merge(const work::Executor& executor) {
  int64_t rows = scan::Batch::All(files_).Rows();
  for (const Coverage::Cover* cover : ChooseMerged()) rows += cover->rows;
  const auto help = [this](const work::Unit&, const Lease&, const std::string&,
                           const std::stop_token& stop) {
    HelpToMerge(stop);
    return work::Outcome();
  };
  const work::Piece piece{.unit = [] { return work::Unit(); }, .run = help};
  return std::vector(std::min<size_t>(rows / kEntriesWorthAThread + 1, executor.workers()), piece);
}

std::vector<const Coverage::Cover*> Addition::ChooseMerged() const {
  std::vector<const Coverage::Cover*> chosen;
  int64_t rows = scan::Batch::All(files_).Rows();
  for (const Coverage::Cover& cover : coverage_.covers) {
    const bool is_half_dead = cover.rows * 2 < cover.run->entries;
    if (!is_half_dead && cover.rows > std::max(rows * kRunGrowth, kEntriesNotWorthARun)) continue;
    chosen.push_back(&cover);
    rows += cover.rows;
  }
  return chosen;
}

// Null once the merge is over.
std::shared_ptr<RunMerge> Addition::JoinMerge(const std::stop_token& stop) {
  const std::scoped_lock lock(mutex_);
  if (merge_ || is_merged_) return merge_;
  Run merged{.path = index_.NewPath(), .shelf = coverage_.shelf, .table = stored_.table.location};
  int64_t rows = 0;
  const auto number = [&](int file) {
    if (file == RunPart::kLeftOut) return file;
    merged.files.push_back(DigestOfFile(stored_.files[file].file()));
    rows += stored_.files[file].file().record_count;
    return static_cast<int>(merged.files.size()) - 1;
  };
  const auto renumber = [&](std::vector<int> files) {
    for (int& file : files) file = number(file);
    return files;
  };
  std::vector<RunPart> parts;
  const std::vector<int> numbers = renumber(coverage_.uncovered);
  parts.reserve(partial_runs_.size() + coverage_.covers.size());
  for (const Run& run : partial_runs_) parts.push_back({&run, numbers});
  for (const Coverage::Cover* cover : ChooseMerged()) {
    parts.push_back({cover->run.get(), renumber(cover->files)});
  }
  FaultPoint("index.merge", stop);
  return merge_ = std::make_shared<RunMerge>(std::move(merged), std::move(parts), rows);
}

void Addition::HelpToMerge(const std::stop_token& stop) {
  const ProfileStep step("Merge index files");
  const std::shared_ptr<RunMerge> merge = JoinMerge(stop);
  std::optional<Run> merged;
  try {
    if (merge) merged = merge->Help(stop);
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    if (merge_ == merge) merge_.reset();  // So that another attempt starts anew.
    throw;
  }
  if (!merged) return;
  step.AddRows(merged->entries);
  std::vector<RunPtr> replaced;
  for (const Coverage::Cover* cover : ChooseMerged()) replaced.push_back(cover->run);
  const std::scoped_lock lock(mutex_);
  merge_.reset();
  index_.Add(*std::move(merged), replaced);
  is_merged_ = true;
}

}  // namespace freshet::table::index
