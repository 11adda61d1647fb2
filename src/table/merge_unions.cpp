#include "table/merge_unions.h"

#include <algorithm>
#include <bit>

#include "base/format.h"
#include "base/strings.h"
#include "table/merge_sql.h"

namespace freshet::table {
namespace {

// A slice has room for so many bytes of unions in place of each narrow row: a tenth of its memory,
// as they are measured compressed, and copied several times.
constexpr int64_t kUnionBytesPerRow = 32;

// What fits in one slice is still shared out, but not so finely that it would need buckets.
constexpr int64_t kWorthwhileBytes = 1 << 20;
constexpr int64_t kMostShares = 4;

// Of a larger file, only the rows from the first wanted one to the last are read.
constexpr int64_t kLargestWholeFile = 4 << 20;
// Reading this much in vain costs less than starting another batch.
constexpr int64_t kLargestGap = 512 << 10;
constexpr int64_t kMostFilesPerBatch = 512;
// Each batch is a scan of its own in the query of a slice.
constexpr size_t kMostBatchesPerSlice = 8;

// Whether the batch can be extended up to and including that file.
bool Reaches(const scan::Batch& batch, std::span<const scan::Input> files, int64_t file) {
  if (batch.IsPartOfFile() || file - batch.first_file() >= kMostFilesPerBatch) return false;
  int64_t gap = 0;
  for (int64_t i = batch.end >> scan::kPositionBits; i < file; ++i)
    gap += files[i].file().size_bytes;
  return gap <= kLargestGap;
}

// The stored rows that have a `kept_id`.
class KeptRows {
 public:
  KeptRows(const UnionInputs& inputs, work::Executor& executor)
      : files_(inputs.stored.begin(), inputs.stored.end()), ids_(inputs.merged) {
    if (!inputs.merged.MayHave("kept_id")) return;
    // Those rows are live, so no deletes need to be read.
    for (scan::Input& input : files_) input.change.after.emplace();
    const std::vector<scan::Batch> batches =
        executor.is_spread() ? executor.Batches(files_) : std::vector{scan::Batch::All(files_)};
    ids_ = ids_.ByBatches("kept_id", batches, executor, "hi, lo, kept_id");
    const auto by_file = [&](const scan::Batch& batch) {
      scan::Reader reader;
      return work::Unit{reader.Finish(
          Format("SELECT min(kept_id), max(kept_id), min(hi), max(hi), count(*) FROM ({}) "
                 "GROUP BY kept_id >> {}",
                 Select(reader, batch), scan::kPositionBits))};
    };
    for (const Row& row : executor.Run(work::PiecesOf(batches, by_file)).rows) {
      const auto at = [&](size_t i) { return std::get<int64_t>(row[i]); };
      spans_.push_back({at(0), at(1), {at(2), at(3)}});
      const iceberg::DataFile& file = files_[at(0) >> scan::kPositionBits].file();
      bytes_ += file.size_bytes / file.record_count * at(4);
    }
    std::ranges::sort(spans_, {}, &Span::first_id);
  }

  // Their `hi`, `lo` and `kept_id`.
  std::string Select(scan::Reader& reader, const scan::Batch& batch) const {
    return ids_.SelectBatch(reader, "kept_id", batch);
  }

  // They hold at least those of the slice. Slices wrote the files too, so each has few of them.
  std::vector<scan::Batch> Batches(const Slice& slice = {}) const {
    std::vector<scan::Batch> batches;
    for (const Span& span : spans_) {
      if (span.keys.first <= slice.last && span.keys.last >= slice.first) Add(span, batches);
    }
    return batches;
  }

  int64_t bytes() const { return bytes_; }  // An estimate.

 private:
  // Those of one file, or of a part of it.
  struct Span {
    int64_t first_id = 0, last_id = 0;
    Slice keys;
  };

  void Add(const Span& span, std::vector<scan::Batch>& batches) const {
    const int64_t index = span.first_id >> scan::kPositionBits;
    if (files_[index].file().size_bytes > kLargestWholeFile) {
      batches.push_back({std::span(files_).subspan(index, 1), span.first_id, span.last_id + 1});
      return;
    }
    int64_t first = index;
    if (!batches.empty() && Reaches(batches.back(), files_, index)) {
      first = batches.back().first_file();
      batches.pop_back();
    }
    batches.push_back({std::span(files_).subspan(first, index + 1 - first),
                       first << scan::kPositionBits, (index + 1) << scan::kPositionBits});
  }

  std::vector<scan::Input> files_;
  Exchange ids_;
  std::vector<Span> spans_;
  int64_t bytes_ = 0;
};

// A key's new unions are those of its *parts*: rows of `hi`, `lo`, `is_recomputed` and the unions.
class UnionWriter {
 public:
  UnionWriter(const MergeSpec& spec, UnionInputs inputs, const Sink& sink, work::Executor& executor)
      : spec_(spec),
        inputs_(std::move(inputs)),
        sink_(sink),
        executor_(executor),
        kept_(inputs_, executor) {}

  work::Outcome Run(double share) {
    const int64_t slices = Slices();
    if (IsWorthSorting(slices) || kept_.Batches().size() > kMostBatchesPerSlice) Scatter(slices);
    inputs_.merged = inputs_.merged.BySlices(slices, executor_);
    inputs_.summaries = inputs_.summaries.BySlices(slices, executor_);
    if (inputs_.recomputed) inputs_.recomputed = inputs_.recomputed->BySlices(slices, executor_);
    std::vector<work::Piece> pieces =
        PiecesOf(Slice().Cut(slices), std::bind_front(&UnionWriter::Write, this));
    if (spec_.shape == MergeShape::kSingleRow) pieces.front().split = nullptr;
    return executor_.Run(std::move(pieces), share);
  }

 private:
  int64_t Slices() const {
    if (spec_.shape == MergeShape::kSingleRow) return 1;
    const int64_t bytes = inputs_.summaries.Bytes() + kept_.bytes() +
                          (inputs_.recomputed ? inputs_.recomputed->Bytes() : 0);
    const int64_t shares =
        std::min<int64_t>({bytes / kWorthwhileBytes, inputs_.merged.Rows(), executor_.workers(),
                           executor_.is_spread() ? INT64_MAX : kMostShares});
    return static_cast<int64_t>(
        std::bit_ceil<uint64_t>(std::max({CountSlices(inputs_.merged.Rows(), executor_),
                                          CountUnionSlices(bytes, executor_), shares})));
  }

  // `column` gives the term of each union, by its index.
  std::string Parts(const std::function<std::string(size_t)>& column, bool is_recomputed,
                    const std::string& rows) const {
    std::string unions;
    for (size_t i = 0; i < spec_.unions.size(); ++i)
      unions += Format(", {} AS {}", column(i), UnionName(i));
    return Format("SELECT hi, lo, {} AS is_recomputed{} FROM ({})", is_recomputed, unions, rows);
  }

  std::string SummarizedParts(bool is_recomputed, const std::string& summaries) const {
    return Parts([](size_t i) { return UnionName(i) + "_in"; }, is_recomputed, summaries);
  }

  std::string StoredParts(scan::Reader& reader, const scan::Batch& batch) const {
    std::vector<iceberg::Field> fields;
    fields.reserve(spec_.unions.size());
    for (const Union& state : spec_.unions) fields.emplace_back(state.stored).required = true;
    const std::string kept = kept_.Select(reader, batch);
    const std::string rows = Format(
        "SELECT * FROM ({}) JOIN (SELECT hi, lo, kept_id AS row_id FROM ({})) USING (row_id)",
        reader.Read(sink_.table(), fields, batch), kept);
    return Parts([&](size_t i) { return scan::FieldName(fields[i].id); }, false, rows);
  }

  // Spares each of many slices from reading all parts.
  void Scatter(int64_t slices) {
    std::vector<work::Term> columns = {
        {"hi", kBigInt}, {"lo", kBigInt}, {"is_recomputed", kBoolean}};
    for (size_t i = 0; i < spec_.unions.size(); ++i) columns.push_back({UnionName(i), kVarbinary});
    Exchange buckets(executor_, {.wide = std::move(columns), .buckets = slices});
    std::vector<work::Piece> pieces = work::PiecesOf(kept_.Batches(), [&](const auto& batch) {
      scan::Reader reader;
      reader.AddSetup(engine::kKeepJoinOrder);
      return buckets.Write(reader.Finish(StoredParts(reader, batch)));
    });
    const auto add = [&](const Exchange& summaries, bool is_recomputed) {
      pieces.append_range(
          summaries.Pieces(executor_, [this, &buckets, is_recomputed](const std::string& rows) {
            return buckets.Write({.select = SummarizedParts(is_recomputed, rows)});
          }));
    };
    add(inputs_.summaries, false);
    if (inputs_.recomputed) add(*inputs_.recomputed, true);
    buckets.Finish(executor_.Run(std::move(pieces)));
    inputs_.recomputed.reset();
    buckets_ = buckets.BySlices(slices, executor_);
  }

  std::string ReadParts(scan::Reader& reader, const Slice& slice) const {
    if (buckets_) return buckets_->Read(reader, slice);
    std::string parts = SummarizedParts(false, inputs_.summaries.Read(reader, slice));
    if (inputs_.recomputed)
      parts += " UNION ALL " + SummarizedParts(true, inputs_.recomputed->Read(reader, slice));
    for (const scan::Batch& batch : kept_.Batches(slice))
      parts += " UNION ALL " + StoredParts(reader, batch);
    return slice.Restrict(parts);
  }

  work::Unit Write(const Slice& slice) const {
    scan::Reader reader;
    reader.AddSetup(engine::kKeepJoinOrder);
    const std::string rows =
        SelectUnited(spec_, inputs_.merged.Read(reader, slice),
                     inputs_.summaries.Read(reader, slice), ReadParts(reader, slice));
    return sink_.WriteRows(reader.Finish(spec_.finish(rows)), inputs_.partition);
  }

  const MergeSpec& spec_;
  UnionInputs inputs_;
  const Sink& sink_;
  work::Executor& executor_;
  const KeptRows kept_;
  std::optional<Exchange> buckets_;
};

}  // namespace

ExchangeLayout SummaryLayout(const MergeSpec& spec, int64_t slices) {
  ExchangeLayout layout = LayoutForSlices(slices);
  if (spec.unions.empty()) return layout;
  std::vector<work::Term> columns = spec.key_columns;
  for (const char* name : {"hi", "lo", "row_id", "arrivals"}) columns.push_back({name, kBigInt});
  for (size_t i = 0; i < spec.counters.size(); ++i)
    columns.push_back({CounterName(i), spec.counters[i].change_type});
  const auto add_pair = [&](const std::string& name, const iceberg::Field& stored) {
    for (const char* side : {"_in", "_out"})
      columns.push_back({name + side, iceberg::SqlType(stored).value()});
  };
  for (size_t i = 0; i < spec.extremes.size(); ++i) {
    add_pair(ExtremeName(i), spec.extremes[i].stored);
    columns.push_back({ExtremeName(i) + "_arrivals", kBigInt});
  }
  for (size_t i = 0; i < spec.unions.size(); ++i) add_pair(UnionName(i), spec.unions[i].stored);
  if (spec.recomputed_values > 0) columns.push_back({"touched", kBoolean});
  layout.wide = std::move(columns);
  return layout;
}

int64_t CountUnionSlices(int64_t bytes, const work::Executor& executor) {
  return bytes / kUnionBytesPerRow / executor.rows_per_unit() + 1;
}

work::Outcome WriteUnited(const MergeSpec& spec, UnionInputs inputs, const Sink& sink,
                          work::Executor& executor, double share) {
  return UnionWriter(spec, std::move(inputs), sink, executor).Run(share);
}

}  // namespace freshet::table
