#include "table/keyed_merge.h"

#include <algorithm>
#include <limits>
#include <tuple>

#include "base/format.h"
#include "base/strings.h"
#include "table/merge_sql.h"

namespace freshet::table {
namespace {

// Up to this many ranges each scan the stored fingerprints. For more, sorting them once is cheaper.
constexpr int64_t kMostProbeScans = 4;

// A change with fewer keys, against fewer stored rows, is not worth sharing out.
constexpr int64_t kWorthwhileKeys = 100'000;

// Fingerprints whose high half is in [first, last].
struct Range {
  int64_t first = std::numeric_limits<int64_t>::min();
  int64_t last = std::numeric_limits<int64_t>::max();

  std::vector<Range> Cut(int64_t parts) const {
    const Int128 width = Int128{last} - first + 1;
    std::vector<Range> ranges;
    for (int64_t i = 0; i < parts && parts <= width; ++i) {
      ranges.push_back({static_cast<int64_t>(first + width * i / parts),
                        static_cast<int64_t>(first + width * (i + 1) / parts - 1)});
    }
    return ranges;
  }

  std::string Restrict(const std::string& select) const {
    return Format("SELECT * FROM ({}) WHERE hi BETWEEN '{}'::BIGINT AND '{}'::BIGINT", select,
                  first, last);
  }
};

// Temporary files that one step writes and a later one reads.
class Exchange {
 public:
  explicit Exchange(const work::Executor& executor) : folder_(executor.scratch().path()) {}

  work::Unit Write(engine::Query query) const {
    return {std::move(query), work::ExchangeOutput{folder_.path()}};
  }
  void Finish(work::Outcome outcome) { files_ = std::move(outcome.files); }

  bool empty() const { return files_.empty(); }

  int64_t Rows() const {
    int64_t rows = 0;
    for (const work::WrittenFile& file : files_) rows += file.rows;
    return rows;
  }

  // False only if the column is known to be NULL throughout.
  bool MayHave(const std::string& column) const {
    return std::ranges::any_of(files_, [&](const work::WrittenFile& file) {
      const auto stats = file.statistics.find(column);
      if (stats == file.statistics.end() || !stats->second.contains("null_count"))
        return file.rows > 0;
      return ParseInteger(stats->second.at("null_count")) != file.rows;
    });
  }

  std::string Select() const {
    std::vector<std::string> paths;
    paths.reserve(files_.size());
    for (const work::WrittenFile& file : files_) paths.push_back(file.path);
    return Format("SELECT * FROM read_parquet({}, hive_partitioning = false)",
                  engine::FileList(paths));
  }

  std::string SelectBatch(const std::string& id_column, const scan::Batch& batch) const {
    return Format("{0} WHERE {1} >= {2} AND {1} < {3}", Select(), id_column, batch.begin,
                  batch.end);
  }

 private:
  work::Scratch folder_;
  std::vector<work::WrittenFile> files_;
};

class Merge {
 public:
  Merge(const MergeSpec& spec, std::span<const scan::Input> change, std::vector<scan::Input> stored,
        const Sink& sink, work::Executor& executor)
      : spec_(spec),
        sink_(sink),
        executor_(executor),
        batches_(executor.Batches(change)),
        change_rows_(scan::Batch::All(change).Rows()),
        stored_(std::move(stored)),
        merged_(executor) {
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

    std::vector<work::Piece> writes, deletes;
    if (merged_.MayHave("row_id")) {
      writes = work::PiecesOf(batches_, [this](const auto& batch) { return WriteRows(batch); });
    }
    sink_.Describe(executor_.Run(std::move(writes), share * 0.4), iceberg::FileContent::kData,
                   added);
    if (merged_.MayHave("stored_id")) {
      // The batches may be large, as few of their rows are deleted.
      deletes = work::PiecesOf(scan::MakeBatches(stored_, executor_.rows_per_unit() * 8, 1),
                               [this](const auto& batch) { return WriteDeletes(batch); });
    }
    sink_.Describe(executor_.Run(std::move(deletes), share * 0.05),
                   iceberg::FileContent::kPositionDeletes, added);
    return added;
  }

 private:
  // Steps 1 and 2.
  void FindNewState(double share) {
    Exchange summaries(executor_), sorted_state(executor_);
    const bool sort = CountRanges(change_rows_) > kMostProbeScans;
    const auto summarize = [&](const scan::Batch& batch) {
      scan::Reader reader;
      return summaries.Write(reader.Finish(Sorted(spec_.summarize(reader, batch), sort)));
    };
    summaries.Finish(executor_.Run(work::PiecesOf(batches_, summarize), share * 0.7));

    const int64_t ranges = CountRanges(summaries.Rows());
    if (ranges > kMostProbeScans) {
      const auto sort_state = [&](const scan::Batch& batch) {
        scan::Reader reader;
        return sorted_state.Write(reader.Finish(Sorted(ReadStoredState(reader, batch), true)));
      };
      sorted_state.Finish(executor_.Run(work::PiecesOf(executor_.Batches(stored_), sort_state)));
    }
    merged_.Finish(
        executor_.Run(MergePieces(Range().Cut(ranges), summaries, sorted_state), share * 0.3));
  }

  // Step 2 holds each key in a hash table twice over, so it takes half as many as a batch has rows.
  int64_t CountRanges(int64_t keys) const {
    const int64_t workers = executor_.workers();
    const int64_t needed = keys * 2 / executor_.rows_per_unit() + 1;
    if (needed == 1 && keys + scan::Batch::All(stored_).Rows() / 20 < kWorthwhileKeys) return 1;
    return (needed + workers - 1) / workers * workers;
  }

  static std::string Sorted(const std::string& select, bool sort) {
    return sort ? Format("SELECT * FROM ({}) ORDER BY hi", select) : select;
  }

  // The look-up of stored rows: a scan of their narrow columns.
  std::string ReadStoredState(scan::Reader& reader, const scan::Batch& batch) const {
    std::vector<iceberg::Field> fields = {spec_.fingerprint_hi, spec_.fingerprint_lo};
    if (spec_.shape != MergeShape::kCopies) {
      for (const Counter& counter : spec_.counters) fields.push_back(counter.stored);
    }
    for (iceberg::Field& field : fields) field.required = true;
    return SelectStoredState(spec_, reader.Read(sink_.table(), fields, batch));
  }

  std::vector<work::Piece> MergePieces(const std::vector<Range>& ranges, const Exchange& summaries,
                                       const Exchange& sorted_state) const {
    std::vector<work::Piece> pieces;
    for (const Range range : ranges) {
      const auto unit = [&, this, range] {
        scan::Reader reader;
        const std::string stored = sorted_state.empty()
                                       ? ReadStoredState(reader, scan::Batch::All(stored_))
                                       : sorted_state.Select();
        reader.AddSetup(engine::kKeepJoinOrder);
        return merged_.Write(reader.Finish(
            Format("SELECT * FROM ({}) ORDER BY row_id, stored_id",
                   SelectMerged(spec_, range.Restrict(summaries.Select()), range.Restrict(stored),
                                scan::Batch::All(stored_).Rows() < summaries.Rows()))));
      };
      pieces.push_back(
          {unit, [&, this, range] { return MergePieces(range.Cut(2), summaries, sorted_state); }});
    }
    return pieces;
  }

  work::Unit WriteRows(const scan::Batch& batch) const {
    scan::Reader reader;
    std::string rows = spec_.build(reader, batch, merged_.SelectBatch("row_id", batch));
    reader.AddSetup(engine::kKeepJoinOrder);
    return sink_.WriteRows(reader.Finish(std::move(rows)), batch.Partition());
  }

  work::Unit WriteDeletes(const scan::Batch& batch) const {
    std::vector<Type> types = PartitionTypes(sink_.table());
    const size_t width = types.size();
    types.insert(types.end(), {kBigInt, kVarchar});
    std::vector<Row> files;
    for (const scan::Input& input : batch.inputs) {
      const int64_t index = batch.first_file() + std::ssize(files);
      Row& row = files.emplace_back(input.file().partition);
      row.insert(row.end(), {index, input.file().path});
    }
    scan::Reader reader;
    return sink_.WriteDeletes(
        reader.Finish(Format("SELECT f.*, v{0} AS file_path, stored_id % (1::BIGINT << {1}) AS pos "
                             "FROM ({2}) JOIN ({3}) f ON stored_id >> {1} = v{4}",
                             width + 1, scan::kPositionBits,
                             merged_.SelectBatch("stored_id", batch),
                             reader.Constants(types, files), width)),
        batch.Partition());
  }

  const MergeSpec& spec_;
  const Sink& sink_;
  work::Executor& executor_;
  std::vector<scan::Batch> batches_;
  const int64_t change_rows_;
  std::vector<scan::Input> stored_;
  Exchange merged_;
};

}  // namespace

std::string CounterName(size_t index) { return Format("n{}", index); }

std::vector<iceberg::DataFile> KeyedMerge(const MergeSpec& spec,
                                          std::span<const scan::Input> change,
                                          std::vector<scan::Input> stored, const Sink& sink,
                                          work::Executor& executor, double share) {
  return Merge(spec, change, std::move(stored), sink, executor).Run(share);
}

}  // namespace freshet::table
