#include "table/tally_merge.h"

#include <algorithm>
#include <bit>

#include "base/format.h"
#include "base/profile.h"
#include "base/strings.h"
#include "plan/printer.h"
#include "scan/records/sources.h"
#include "scan/records/tally_table.h"
#include "storage/files.h"
#include "table/merge_sql.h"
#include "table/position_deletes.h"

namespace freshet::table {
namespace {

// A bucket's tallies should fit in the CPU's cache. More buckets would make blocks too small.
constexpr int64_t kTalliesPerBucket = 64 << 10, kMostTallyBuckets = 1024;

// What each of Executor::rows_per_unit() may take in step 4.
constexpr int64_t kJoinedBytesPerRow = 100;

constexpr int64_t kWorthwhileDeletes = 100'000;

// As many files as a reader of an exchange may open.
constexpr size_t kMostSpreadBatches = 128;

// The columns of a total before its fingerprint: `row_id` and `stored_id`.
constexpr size_t kIdsOfTotal = 2;

int64_t PowerOfTwoFrom(int64_t least) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(least)));
}

// The files of one step.
struct RecordFiles {
  explicit RecordFiles(const work::Executor& executor) : folder(executor) {}

  void Take(const work::Outcome& outcome) {
    for (const work::WrittenFile& file : outcome.files) {
      if (file.rows > 0) paths.push_back(file.path);
      rows += file.rows;
    }
  }

  work::TempFolder folder;
  std::vector<std::string> paths;
  int64_t rows = 0;
};

class Tallying {
 public:
  Tallying(const MergeSpec& spec, std::span<const scan::Input> change, const StoredState& stored,
           const Sink& sink, work::Executor& executor)
      : spec_(spec), stored_(stored), sink_(sink), executor_(executor), totals_(executor) {
    for (size_t i = 0; i < spec.counters.size(); ++i) counters_.push_back(CounterName(i));
    for (const scan::Batch& batch : executor.Batches(change)) AddBatch(batch);
    const int64_t buckets = std::clamp<int64_t>(scan::Batch::All(change).Rows() / kTalliesPerBucket,
                                                1, kMostTallyBuckets);
    for (const Slice& slice :
         Slice().Cut(PowerOfTwoFrom(std::max<int64_t>(buckets, executor.workers())))) {
      bounds_.push_back(slice.first);
    }
  }

  std::vector<iceberg::DataFile> Run(double share) {
    FindTotals(share * 0.4);
    const ProfileStep step("Write changed rows");
    return ReplaceStoredRows(sink_, WriteRows(), stored_.files, BatchesToThin(),
                             std::bind_front(&Tallying::SelectReplaced, this), executor_,
                             share * 0.6);
  }

 private:
  // With many counters, batches must be smaller.
  void AddBatch(const scan::Batch& batch) {
    const int64_t bytes = batch.Rows() * scan::records::BytesPerJoinedRow(2 + counters_.size());
    if (bytes <= executor_.rows_per_unit() * kJoinedBytesPerRow || batch.Rows() <= 1) {
      return batches_.push_back(batch);
    }
    for (const scan::Batch& half : batch.Split()) AddBatch(half);
  }

  void FindTotals(double share) {
    const ProfileStep step("Merge keys");
    RecordFiles changes(executor_), found(executor_);
    TallyChange(changes, share * 0.75);
    FindStored(changes, found, share * 0.1);
    AddUp(changes, found, share * 0.15);
    most_replaced_ = std::min(found.rows, totals_.rows);
  }

  work::Unit WriteTallies(engine::Query query, const RecordFiles& into, bool adds_up) const {
    return {std::move(query),
            work::RecordOutput{into.folder.path(), scan::records::kTallyCounters + counters_.size(),
                               bounds_, adds_up}};
  }

  void TallyChange(RecordFiles& changes, double share) {
    const ProfileStep step("Tally the change");
    const auto tally = [&](const scan::Batch& batch) {
      scan::Reader reader;
      return WriteTallies(reader.Finish(spec_.tally(reader, batch)), changes, /*adds_up=*/true);
    };
    changes.Take(executor_.Run(work::PiecesOf(batches_, tally), share));
  }

  void FindStored(const RecordFiles& changes, RecordFiles& found, double share) {
    if (changes.rows == 0 || stored_.files.empty()) return void(executor_.Run({}, share));
    const ProfileStep step("Find stored groups");
    const auto write = [&](scan::Reader& reader, const std::string& rows) {
      const std::string counters = Join(counters_, ", ", [](const std::string& name) {
        return Format("CAST({} AS BIGINT)", name);
      });
      return WriteTallies(
          reader.Finish(Format("SELECT hi, lo, stored_id, {} FROM ({})", counters, rows)), found,
          /*adds_up=*/false);
    };
    const auto keys = [&](scan::Reader& reader) {
      return scan::records::SelectRecords(reader.query(), changes.paths,
                                          std::vector<std::string>{"hi"});
    };
    if (const auto indexed = FindInIndex(stored_, changes.rows, keys, executor_)) {
      const auto copy = [&](const Slice& slice) {
        scan::Reader reader;
        return write(reader, indexed->Read(reader, slice));
      };
      return found.Take(executor_.Run(PiecesOf(std::vector{Slice()}, copy), share));
    }
    const auto sift = [&](const scan::Batch& batch) {
      scan::Reader reader;
      std::string rows = stored_.Read(reader, batch);
      // Each unit makes its own filter, and a key costs that about half of what a stored row costs.
      if (changes.rows < batch.Rows() * 2) {
        rows = Format("SELECT * FROM ({}) WHERE {}", rows,
                      scan::records::MayBeKey(reader.query(), changes.paths, "hi"));
      }
      return write(reader, rows);
    };
    found.Take(executor_.Run(work::PiecesOf(StoredBatches(executor_.workers()), sift), share));
  }

  // A total has the `row_id` -1 if no row is to be written.
  void AddUp(const RecordFiles& changes, const RecordFiles& found, double share) {
    const ProfileStep step("Add up tallies");
    work::RecordOutput output{totals_.folder.path(), kIdsOfTotal + 2 + counters_.size()};
    for (const scan::Batch& batch : batches_) output.bounds.push_back(batch.begin);
    const auto add_up = [&](const Slice& slice) {
      engine::Query query;
      const std::string totals = scan::records::SelectTotals(query, changes.paths, found.paths,
                                                             {slice.first, slice.last}, counters_);
      query.select = Format(
          "SELECT * REPLACE (CASE WHEN n0 > 0 THEN row_id WHEN n0 < 0 THEN {} ELSE -1 END AS "
          "row_id) FROM ({})",
          FailMissingRow(), totals);
      return work::Unit{std::move(query), output};
    };
    const int64_t rows = changes.rows + found.rows;
    const int64_t wanted =
        std::max(rows / executor_.rows_per_unit() / 2,
                 std::min<int64_t>(rows / kTalliesPerBucket, executor_.workers()));
    const int64_t slices = changes.rows == 0 ? 0 : PowerOfTwoFrom(wanted);
    totals_.Take(executor_.Run(PiecesOf(Slice().Cut(slices), add_up), share));
  }

  // Where groups are few, the first batches have a row of each.
  std::vector<scan::Batch> BatchesToWrite() const {
    std::vector<bool> is_wanted(batches_.size());
    for (const std::string& path : totals_.paths) {
      for (const scan::records::Block& block :
           scan::records::FileReader({path}).Blocks({.first = 0})) {
        const auto after =
            std::ranges::upper_bound(batches_, block.keys.first, {}, &scan::Batch::begin);
        is_wanted[after - batches_.begin() - 1] = true;
      }
    }
    std::vector<scan::Batch> wanted;
    for (size_t i = 0; i < batches_.size(); ++i) {
      if (is_wanted[i]) wanted.push_back(batches_[i]);
    }
    return wanted;
  }

  std::vector<work::Piece> WriteRows() const {
    return work::PiecesOf(BatchesToWrite(), [this](const scan::Batch& batch) {
      scan::Reader reader;
      std::string rows = spec_.build(reader, batch, [&](const std::string& changed) {
        return WithState(reader, batch, changed);
      });
      return sink_.WriteRows(reader.Finish(std::move(rows)), batch.Partition());
    });
  }

  std::string WithState(scan::Reader& reader, const scan::Batch& batch,
                        const std::string& rows) const {
    std::vector<std::string> state = {"hi", "lo"}, casts;
    state.append_range(counters_);
    casts.reserve(counters_.size());
    for (const Counter& counter : spec_.counters) {
      casts.push_back(Format("CAST({0} AS {1}) AS {0}", counters_[casts.size()],
                             plan::PrintType(iceberg::SqlType(counter.stored).value())));
    }
    return Format("(SELECT * REPLACE ({}) FROM ({}))", Join(casts, ", "),
                  scan::records::JoinByRowId(reader.query(), rows, totals_.paths,
                                             {batch.begin, batch.end - 1}, kIdsOfTotal, state));
  }

  // More batches mean more delete files, so few deletes are not shared out.
  std::vector<scan::Batch> BatchesToThin() const {
    if (most_replaced_ == 0) return {};
    return StoredBatches(most_replaced_ >= kWorthwhileDeletes ? executor_.workers() : 1);
  }

  std::vector<scan::Batch> StoredBatches(int workers) const {
    return scan::MakeBatches(stored_.files, executor_.rows_per_unit() * 8, workers);
  }

  std::string SelectReplaced(scan::Reader& reader, const scan::Batch& batch) const {
    const std::vector<std::string> ids = {"new_id", "stored_id"};
    return Format("SELECT stored_id AS row_id FROM ({}) WHERE {}",
                  scan::records::SelectRecords(reader.query(), totals_.paths, ids),
                  IdsOf(batch).Holds("stored_id"));
  }

  const MergeSpec& spec_;
  const StoredState& stored_;
  const Sink& sink_;
  work::Executor& executor_;
  std::vector<std::string> counters_;
  std::vector<scan::Batch> batches_;
  std::vector<int64_t> bounds_;  // Of the buckets of fingerprints.
  RecordFiles totals_;
  int64_t most_replaced_ = 0;
};

}  // namespace

bool CanTally(const MergeSpec& spec, size_t batches, const work::Executor& executor) {
  const auto is_narrow = [](const Counter& counter) { return counter.change_type == kBigInt; };
  if (!spec.tally || spec.shape != MergeShape::kGroups || CanGoStale(spec) ||
      !std::ranges::all_of(spec.counters, is_narrow)) {
    return false;
  }
  return !executor.is_spread() ||
         (batches <= kMostSpreadBatches && !executor.spreads_everything() &&
          !storage::IsRemote(work::TempFolder(executor).path()));
}

std::vector<iceberg::DataFile> TallyMerge(const MergeSpec& spec,
                                          std::span<const scan::Input> change,
                                          const StoredState& stored, const Sink& sink,
                                          work::Executor& executor, double share) {
  return Tallying(spec, change, stored, sink, executor).Run(share);
}

}  // namespace freshet::table
