#include "table/merge_unions.h"

#include <algorithm>
#include <bit>

#include "base/format.h"
#include "base/strings.h"
#include "table/buckets.h"
#include "table/merge_sql.h"
#include "table/wide_output.h"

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
      : files_(inputs.stored.begin(), inputs.stored.end()) {
    if (!inputs.merged.MayHave("kept_id")) return;
    // Those rows are live, so no deletes need to be read.
    for (scan::Input& input : files_) input.change.after.emplace();
    const auto by_file = [&] {
      return work::Unit{
          {.select =
               Format("SELECT min(kept_id), max(kept_id), min(hi), max(hi), count(*) FROM ({}) "
                      "WHERE kept_id IS NOT NULL GROUP BY kept_id >> {} ORDER BY 1",
                      inputs.merged.Select(), scan::kPositionBits)}};
    };
    for (const Row& row : executor.Run({{.unit = by_file}}).rows) {
      const auto at = [&](size_t i) { return std::get<int64_t>(row[i]); };
      spans_.push_back({at(0), at(1), {at(2), at(3)}});
      const iceberg::DataFile& file = files_[at(0) >> scan::kPositionBits].file();
      bytes_ += file.size_bytes / file.record_count * at(4);
    }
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
  // Those of one file.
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
  std::vector<Span> spans_;
  int64_t bytes_ = 0;
};

// A key's new unions are those of its *parts*: rows of `hi`, `lo`, `is_recomputed` and the unions.
class UnionWriter {
 public:
  UnionWriter(const MergeSpec& spec, const UnionInputs& inputs, const Sink& sink,
              work::Executor& executor)
      : spec_(spec), inputs_(inputs), sink_(sink), executor_(executor), kept_(inputs, executor) {}

  work::Outcome Run(double share) {
    const int64_t slices = Slices();
    if (IsWorthSorting(slices) || kept_.Batches().size() > kMostBatchesPerSlice) Scatter(slices);
    std::vector<work::Piece> pieces =
        PiecesOf(Slice().Cut(slices), std::bind_front(&UnionWriter::Write, this));
    if (spec_.shape == MergeShape::kSingleRow) pieces.front().split = nullptr;
    return executor_.Run(std::move(pieces), share);
  }

 private:
  int64_t Slices() const {
    if (spec_.shape == MergeShape::kSingleRow) return 1;
    const int64_t bytes = inputs_.summaries.Bytes() + inputs_.recomputed.Bytes() + kept_.bytes();
    const int64_t shares = std::min<int64_t>(
        {bytes / kWorthwhileBytes, inputs_.merged.Rows(), executor_.workers(), kMostShares});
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

  std::string SummarizedParts() const {
    const auto inserted = [](size_t i) { return UnionName(i) + "_in"; };
    std::string parts = Parts(inserted, false, inputs_.summaries.Select());
    if (!inputs_.recomputed.empty())
      parts += " UNION ALL " + Parts(inserted, true, inputs_.recomputed.Select());
    return parts;
  }

  std::string StoredParts(scan::Reader& reader, const scan::Batch& batch) const {
    std::vector<iceberg::Field> fields;
    fields.reserve(spec_.unions.size());
    for (const Union& state : spec_.unions) fields.emplace_back(state.stored).required = true;
    const std::string rows = Format(
        "SELECT * FROM ({}) JOIN (SELECT hi, lo, kept_id AS row_id FROM ({})) USING (row_id)",
        reader.Read(sink_.table(), fields, batch), inputs_.merged.SelectBatch("kept_id", batch));
    return Parts([&](size_t i) { return scan::FieldName(fields[i].id); }, false, rows);
  }

  // Spares each of many slices from reading all parts.
  void Scatter(int64_t slices) {
    std::vector<work::Term> columns = {
        {"hi", kBigInt}, {"lo", kBigInt}, {"is_recomputed", kBoolean}};
    for (size_t i = 0; i < spec_.unions.size(); ++i) columns.push_back({UnionName(i), kVarbinary});
    Buckets& buckets = buckets_.emplace(executor_, columns, slices);
    std::vector<work::Piece> pieces = work::PiecesOf(kept_.Batches(), [&](const auto& batch) {
      scan::Reader reader;
      reader.AddSetup(engine::kKeepJoinOrder);
      return buckets.Write(reader.Finish(StoredParts(reader, batch)));
    });
    pieces.push_back({.unit = [&] { return buckets.Write({.select = SummarizedParts()}); }});
    buckets.Finish(executor_.Run(std::move(pieces)));
  }

  std::string ReadParts(scan::Reader& reader, const Slice& slice) const {
    if (buckets_) return buckets_->Read(slice);
    std::string parts = SummarizedParts();
    for (const scan::Batch& batch : kept_.Batches(slice))
      parts += " UNION ALL " + StoredParts(reader, batch);
    return slice.Restrict(parts);
  }

  work::Unit Write(const Slice& slice) const {
    scan::Reader reader;
    reader.AddSetup(engine::kKeepJoinOrder);
    const std::string rows =
        SelectUnited(spec_, slice.Restrict(inputs_.merged.Select()),
                     slice.Restrict(inputs_.summaries.Select()), ReadParts(reader, slice));
    return sink_.WriteRows(reader.Finish(spec_.finish(rows)), inputs_.partition);
  }

  const MergeSpec& spec_;
  const UnionInputs& inputs_;
  const Sink& sink_;
  work::Executor& executor_;
  const KeptRows kept_;
  std::optional<Buckets> buckets_;
};

}  // namespace

work::TableOutput SummaryOutput(const MergeSpec& spec, const std::string& folder) {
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
  return WideOutput(folder, columns);
}

int64_t CountUnionSlices(int64_t bytes, const work::Executor& executor) {
  return bytes / kUnionBytesPerRow / executor.rows_per_unit() + 1;
}

work::Outcome WriteUnited(const MergeSpec& spec, const UnionInputs& inputs, const Sink& sink,
                          work::Executor& executor, double share) {
  return UnionWriter(spec, inputs, sink, executor).Run(share);
}

}  // namespace freshet::table
