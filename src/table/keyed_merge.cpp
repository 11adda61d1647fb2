#include "table/keyed_merge.h"

#include <algorithm>

#include "base/error.h"
#include "base/profile.h"
#include "table/merge_sql.h"
#include "table/merge_unions.h"
#include "table/position_deletes.h"
#include "table/slices.h"
#include "table/stored_lookup.h"

namespace freshet::table {
namespace {

// A change with fewer keys, against fewer stored rows, is not worth sharing out.
constexpr int64_t kWorthwhileKeys = 100'000;

class Merge {
 public:
  Merge(const MergeSpec& spec, std::span<const scan::Input> change, std::vector<scan::Input> stored,
        const Sink& sink, work::Executor& executor)
      : spec_(spec),
        sink_(sink),
        executor_(executor),
        batches_(executor.Batches(change)),
        change_rows_(scan::Batch::All(change).Rows()),
        partition_(scan::Batch::All(change).Partition()),
        stored_(std::move(stored)),
        merged_(executor, {.order = {"row_id", "stored_id"}}) {
    // Without this, a change with no files would never make the row.
    if (batches_.empty() && spec.shape == MergeShape::kSingleRow) batches_.push_back({.end = 1});
    std::ranges::sort(stored_, {}, [](const scan::Input& input) {
      return std::tie(input.file().partition, input.file().path);
    });
  }

  std::vector<iceberg::DataFile> Run(double share) {
    std::vector<iceberg::DataFile> added;
    if (batches_.empty()) return added;
    FindNewState(share * 0.55);
    if (CanGoStale(spec_) && merged_.MayHave("stale_id")) RecomputeStaleKeys();
    sink_.Describe(Write(share * 0.4), iceberg::FileContent::kData, added);
    added.append_range(DeleteStoredRows(sink_.table(), stored_, merged_, executor_, share * 0.05));
    return added;
  }

 private:
  // Steps 1 and 2.
  void FindNewState(double share) {
    const ProfileStep step("Merge keys");
    if (IsSmall()) {
      const auto summarize = [&](scan::Reader& reader, const Slice& slice) {
        return slice.Restrict(spec_.summarize(reader, batches_.front()));
      };
      const SlicedRows stored(stored_, std::bind_front(&Merge::ReadStoredState, this), 1,
                              executor_);
      MergeSummaries(summarize, change_rows_, stored, 1, share);
      return;
    }
    Exchange summaries =
        Gather(batches_, spec_.summarize, SummaryLayout(spec_, CountSlices(change_rows_)),
               executor_, share * 0.7);
    const int64_t keys = summaries.Rows();
    const int64_t slices = std::max(CountSlices(keys), CountSlicesHoldingUnions(summaries));
    summaries = summaries.BySlices(slices, executor_);
    const SlicedRows stored = StoredLookup(stored_, keys, executor_)
                                  .Read(std::bind_front(&Merge::ReadStoredState, this), slices,
                                        [&] { return summaries; });
    const auto read = [&](scan::Reader& reader, const Slice& slice) {
      return summaries.Read(reader, slice);
    };
    MergeSummaries(read, keys, stored, slices, share * 0.3);
    // Only unions need the summaries after this.
    if (!spec_.unions.empty()) summaries_ = std::move(summaries);
  }

  // Whether one unit can do both steps, and still be split, by key.
  bool IsSmall() const {
    return batches_.size() == 1 && CountSlices(change_rows_) == 1 && spec_.unions.empty() &&
           spec_.shape != MergeShape::kSingleRow &&
           !(executor_.is_spread() && executor_.Batches(stored_).size() > 1);
  }

  void MergeSummaries(const Recomputation::Select& summaries, int64_t keys,
                      const SlicedRows& stored, int64_t slices, double share) {
    const bool hold_stored = stored.Rows() < keys;
    const auto merge = [&](scan::Reader& reader, const Slice& slice) {
      const std::string change = summaries(reader, slice);
      return SelectMerged(spec_, change, stored.Read(reader, slice), hold_stored);
    };
    merged_.Finish(executor_.Run(WriteMerged(slices, merge), share));
  }

  void RecomputeStaleKeys() {
    const ProfileStep step("Recompute keys");
    const Exchange stale = merged_.ByBatches("stale_id", batches_, executor_, "stale_id");
    const Recomputation fresh = spec_.recompute([stale](scan::Reader& reader, const auto& batch) {
      return Format("SELECT stale_id AS row_id FROM ({})",
                    stale.SelectBatch(reader, "stale_id", batch));
    });
    if (!spec_.unions.empty() && !fresh.inputs.empty()) {
      recomputed_ = Gather(executor_.Batches(fresh.inputs), fresh.summarize,
                           SummaryLayout(spec_, 1), executor_);
    }
    if (!spec_.extremes.empty() || spec_.recomputed_values > 0) ReplaceStaleState(fresh);
  }

  void ReplaceStaleState(const Recomputation& fresh) {
    // An extreme takes memory for each key, and any other value may for each row.
    const int64_t held = std::max(merged_.Rows(), spec_.recomputed_values > 0 ? fresh.rows : 0);
    const int64_t slices = CountSlices(held);
    const Exchange merged = merged_.BySlices(slices, executor_);
    const Recomputation::Select select = fresh.prepare(slices);
    const auto replace = [&](scan::Reader& reader, const Slice& slice) {
      const std::string state = merged.Read(reader, slice);
      return SelectRecomputed(spec_, state, select(reader, slice));
    };
    std::vector<work::Piece> pieces = WriteMerged(slices, replace);
    pieces.front().is_large = slices == 1 && fresh.rows > executor_.rows_per_unit();
    merged_.Finish(executor_.Run(std::move(pieces)));
  }

  std::vector<work::Piece> WriteMerged(int64_t slices, const Recomputation::Select& select) const {
    std::vector<work::Piece> pieces = PiecesOf(Slice().Cut(slices), [=, this](const Slice& slice) {
      scan::Reader reader;
      std::string merged = select(reader, slice);
      reader.AddSetup(engine::kKeepJoinOrder);
      return merged_.Write(reader.Finish(std::move(merged)));
    });
    if (spec_.shape == MergeShape::kSingleRow) {
      for (work::Piece& piece : pieces) piece.split = nullptr;
    }
    return pieces;
  }

  // Few keys are shared out too if there are many stored rows to scan.
  int64_t CountSlices(int64_t keys) const {
    if (spec_.shape == MergeShape::kSingleRow) return 1;
    if (executor_.is_spread()) return StoredLookup(stored_, keys, executor_).CountSlices();
    const bool is_worthwhile = keys + scan::Batch::All(stored_).Rows() / 20 >= kWorthwhileKeys;
    return std::max<int64_t>(table::CountSlices(keys, executor_),
                             is_worthwhile ? executor_.workers() : 1);
  }

  int64_t CountSlicesHoldingUnions(const Exchange& summaries) const {
    const bool holds =
        !spec_.unions.empty() && spec_.retracts && spec_.shape != MergeShape::kSingleRow;
    return holds ? CountUnionSlices(summaries.Bytes(), executor_) : 1;
  }

  // The look-up of stored rows: a scan of their narrow columns.
  std::string ReadStoredState(scan::Reader& reader, const scan::Batch& batch) const {
    std::vector<iceberg::Field> fields = {spec_.fingerprint_hi, spec_.fingerprint_lo};
    if (spec_.shape != MergeShape::kCopies) {
      for (const Counter& counter : spec_.counters) fields.push_back(counter.stored);
    }
    for (const Extreme& extreme : spec_.extremes) fields.push_back(extreme.stored);
    for (iceberg::Field& field : fields) field.required = true;
    return SelectStoredState(spec_, reader.Read(sink_.table(), fields, batch));
  }

  // Step 3.
  work::Outcome Write(double share) {
    const ProfileStep step("Write changed rows");
    if (!merged_.MayHave("row_id")) return executor_.Run({}, share);
    if (!spec_.unions.empty()) {
      return WriteUnited(spec_, {merged_, *summaries_, recomputed_, stored_, partition_}, sink_,
                         executor_, share);
    }
    const Exchange merged = merged_.ByBatches("row_id", batches_, executor_);
    const auto write = [&](const scan::Batch& batch) {
      scan::Reader reader;
      std::string rows = spec_.build(reader, batch, merged.SelectBatch(reader, "row_id", batch));
      reader.AddSetup(engine::kKeepJoinOrder);
      return sink_.WriteRows(reader.Finish(std::move(rows)), batch.Partition());
    };
    return executor_.Run(work::PiecesOf(batches_, write), share);
  }

  const MergeSpec& spec_;
  const Sink& sink_;
  work::Executor& executor_;
  std::vector<scan::Batch> batches_;
  const int64_t change_rows_;
  const std::optional<Row> partition_;
  std::vector<scan::Input> stored_;
  std::optional<Exchange> summaries_, recomputed_;  // Only with unions.
  Exchange merged_;
};

}  // namespace

std::string CounterName(size_t index) { return Format("n{}", index); }

std::string ExtremeName(size_t index) { return Format("e{}", index); }

std::string UnionName(size_t index) { return Format("u{}", index); }

std::string RecomputedName(size_t index) { return Format("r{}", index); }

std::vector<iceberg::DataFile> KeyedMerge(const MergeSpec& spec,
                                          std::span<const scan::Input> change,
                                          std::vector<scan::Input> stored, const Sink& sink,
                                          work::Executor& executor, double share) {
  return Merge(spec, change, std::move(stored), sink, executor).Run(share);
}

}  // namespace freshet::table
