#include "table/keyed_merge.h"

#include <algorithm>

#include "base/error.h"
#include "base/profile.h"
#include "table/index/lookup.h"
#include "table/merge_sql.h"
#include "table/merge_unions.h"
#include "table/position_deletes.h"
#include "table/slices.h"
#include "table/stored_lookup.h"
#include "table/tally_merge.h"

namespace freshet::table {
namespace {

// A change with fewer keys, against fewer stored rows, is not worth sharing out.
constexpr int64_t kWorthwhileKeys = 100'000;

// One batch reads all the merged rows, so it gains nothing from their order.
ExchangeLayout MergedLayout(std::span<const scan::Batch> batches, const work::Executor& executor) {
  if (batches.size() <= 1 && !executor.is_spread()) return {};
  return {.order = {"row_id", "stored_id"}};
}

class Merge {
 public:
  Merge(const MergeSpec& spec, std::span<const scan::Input> change, std::vector<scan::Input> stored,
        const Sink& sink, work::Executor& executor)
      : spec_(spec),
        sink_(sink),
        executor_(executor),
        change_(change),
        batches_(executor.Batches(change)),
        change_rows_(scan::Batch::All(change).Rows()),
        partition_(scan::Batch::All(change).Partition()),
        stored_(std::move(stored)),
        merged_(executor, MergedLayout(batches_, executor)) {
    // Without this, a change with no files would never make the row.
    if (batches_.empty() && spec.shape == MergeShape::kSingleRow) batches_.push_back({.end = 1});
    std::ranges::sort(stored_, {}, [](const scan::Input& input) {
      return std::tie(input.file().partition, input.file().path);
    });
  }

  std::vector<iceberg::DataFile> Run(double share) {
    if (batches_.empty()) return {};
    if (!IsSmall() &&
        CanTally(spec_, batches_.size() + executor_.Batches(stored_).size(), executor_)) {
      return TallyMerge(spec_, change_, StateOfStored(), sink_, executor_, share);
    }
    FindNewState(share * 0.55);
    if (CanGoStale(spec_) && merged_.MayHave("stale_id")) RecomputeStaleKeys();
    if (!spec_.unions.empty()) return ReplaceUnited(share * 0.45);
    const ProfileStep step("Write changed rows");
    const Exchange wanted = merged_.ByBatches("row_id", batches_, executor_);
    return ReplaceStoredRows(sink_, WriteRows(wanted), stored_, merged_, executor_, share * 0.45);
  }

 private:
  // Steps 1 and 2.
  void FindNewState(double share) {
    const ProfileStep step("Merge keys");
    if (IsSmall()) {
      const auto summarize = [&](scan::Reader& reader, const Slice& slice) {
        return slice.Restrict(spec_.summarize(reader, batches_.front()));
      };
      std::optional<SlicedRows> stored = FindInIndex(
          StateOfStored(), change_rows_,
          [&](scan::Reader& reader) { return summarize(reader, Slice()); }, executor_);
      if (!stored) stored.emplace(stored_, ScanStored(), 1, executor_);
      const auto net = [&](scan::Reader& reader, const Slice& slice) {
        return SelectNet(spec_, summarize(reader, slice), /*one_batch=*/true);
      };
      MergeSummaries(net, change_rows_, *stored, 1, share);
      return;
    }
    Exchange summaries =
        Gather(batches_, spec_.summarize, SummaryLayout(spec_, CountSlices(change_rows_)),
               executor_, share * 0.7);
    const int64_t keys = summaries.Rows();
    const int64_t slices = std::max(CountSlices(keys), CountSlicesHoldingUnions(summaries));
    summaries = summaries.BySlices(slices, executor_);
    const SlicedRows stored = FindStored(summaries, slices);
    const auto read = [&](scan::Reader& reader, const Slice& slice) {
      return SelectNet(spec_, summaries.Read(reader, slice), /*one_batch=*/false);
    };
    MergeSummaries(read, keys, stored, slices, share * 0.3);
    // Only unions need the summaries after this.
    if (!spec_.unions.empty()) summaries_ = std::move(summaries);
  }

  SlicedRows FindStored(const Exchange& summaries, int64_t slices) const {
    const int64_t keys = summaries.Rows();
    const auto select_keys = [&](scan::Reader& /*reader*/) { return summaries.Select(); };
    if (auto found = FindInIndex(StateOfStored(), keys, select_keys, executor_)) return *found;
    return StoredLookup(stored_, keys, executor_).Read(ScanStored(), slices, [&] {
      return summaries;
    });
  }

  // Whether one unit can do both steps, and still be split, by key.
  bool IsSmall() const {
    return batches_.size() == 1 && CountSlices(change_rows_) == 1 && spec_.unions.empty() &&
           spec_.shape != MergeShape::kSingleRow &&
           !(executor_.is_spread() && executor_.Batches(stored_).size() > 1);
  }

  void MergeSummaries(const Recomputation::Select& net, int64_t keys, const SlicedRows& stored,
                      int64_t slices, double share) {
    const bool hold_stored = stored.Rows() < keys;
    const auto merge = [&](scan::Reader& reader, const Slice& slice) {
      const std::string change = net(reader, slice);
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
    const int64_t scanned =
        IndexServes(StateOfStored(), keys, executor_) ? 0 : scan::Batch::All(stored_).Rows();
    const bool is_worthwhile = keys + scanned / 20 >= kWorthwhileKeys;
    return std::max<int64_t>(table::CountSlices(keys, executor_),
                             is_worthwhile ? executor_.workers() : 1);
  }

  int64_t CountSlicesHoldingUnions(const Exchange& summaries) const {
    const bool holds =
        !spec_.unions.empty() && spec_.retracts && spec_.shape != MergeShape::kSingleRow;
    return holds ? CountUnionSlices(summaries.Bytes(), executor_) : 1;
  }

  BatchSelect ScanStored() const { return std::bind_front(&StoredState::Read, StateOfStored()); }

  StoredState StateOfStored() const {
    std::vector<iceberg::Field> fields = {spec_.fingerprint_hi, spec_.fingerprint_lo};
    if (spec_.shape != MergeShape::kCopies) {
      for (const Counter& counter : spec_.counters) fields.push_back(counter.stored);
    }
    for (const Extreme& extreme : spec_.extremes) fields.push_back(extreme.stored);
    for (iceberg::Field& field : fields) field.required = true;
    return {sink_.table(), stored_, fields, std::bind_front(SelectStoredState, std::cref(spec_))};
  }

  // Step 3.
  std::vector<work::Piece> WriteRows(const Exchange& wanted) const {
    if (!merged_.MayHave("row_id")) return {};
    return work::PiecesOf(batches_, [&](const scan::Batch& batch) {
      scan::Reader reader;
      std::string rows = spec_.build(reader, batch, [&](const std::string& changed) {
        const std::string state = wanted.SelectBatch(reader, "row_id", batch);
        if (spec_.shape == MergeShape::kSingleRow) return Format("({})", state);
        return Format("({}) JOIN ({}) USING (row_id)", changed, state);
      });
      reader.AddSetup(engine::kKeepJoinOrder);
      return sink_.WriteRows(reader.Finish(std::move(rows)), batch.Partition());
    });
  }

  std::vector<iceberg::DataFile> ReplaceUnited(double share) {
    work::Outcome written = InProfileStep("Write changed rows", [&] {
      if (!merged_.MayHave("row_id")) return executor_.Run({}, share * 0.9);
      return WriteUnited(spec_, {merged_, *summaries_, recomputed_, stored_, partition_}, sink_,
                         executor_, share * 0.9);
    });
    std::vector<iceberg::DataFile> added;
    sink_.Describe(std::move(written), iceberg::FileContent::kData, added);
    added.append_range(DeleteStoredRows(sink_.table(), stored_, merged_, executor_, share * 0.1));
    return added;
  }

  const MergeSpec& spec_;
  const Sink& sink_;
  work::Executor& executor_;
  const std::span<const scan::Input> change_;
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
