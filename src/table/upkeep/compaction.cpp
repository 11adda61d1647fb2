#include "table/upkeep/compaction.h"

#include <algorithm>
#include <deque>
#include <ranges>
#include <set>

#include "base/format.h"
#include "base/memory_account.h"
#include "base/stop.h"
#include "iceberg/history.h"
#include "scan/deletes.h"
#include "scan/position_cache.h"
#include "scan/reader.h"
#include "table/nanoseconds.h"
#include "table/sink.h"
#include "table/write/deletion_vectors.h"

namespace freshet::table {
namespace {

using iceberg::DataFile;
using iceberg::FileContent;

// On a cluster, a unit copies about so many position deletes.
constexpr int64_t kDeletesPerUnit = 16'000'000;
constexpr size_t kMostDeleteFilesPerUnit = 512;

// A round's only copy of rows takes all threads, if each then gets so many. Each thread ends a row
// group of its own.
constexpr int64_t kRowsWorthAThread = 50'000;

// The coordinator counts so many position deletes sooner than a unit would start.
constexpr int64_t kMostDeletesCountedHere = 32'000'000;

std::vector<iceberg::DeleteFiles> GroupPositions(const PartitionCompaction& plan, bool is_spread) {
  std::vector<iceberg::DeleteFiles> groups(1);
  int64_t rows = 0;
  for (const iceberg::DataFilePtr& file : plan.dropped) {
    if (file->content != FileContent::kPositionDeletes) continue;
    if (is_spread && (rows >= kDeletesPerUnit || groups.back().size() == kMostDeleteFilesPerUnit)) {
      groups.emplace_back();
      rows = 0;
    }
    groups.back().push_back(file);
    rows += file->record_count;
  }
  return groups;
}

// The kept files in the order of their paths, each with those of the `positions` that apply to it.
std::vector<scan::Input> KeptWith(const PartitionCompaction& plan,
                                  const iceberg::DeleteFiles& positions) {
  std::set<std::string_view> paths;
  for (const iceberg::DataFilePtr& file : positions) paths.insert(file->path);
  std::map<std::string_view, iceberg::ScanTask> kept;
  for (const auto& [file, deletes] : plan.kept) {
    for (const iceberg::DataFilePtr& each : deletes) {
      if (!paths.contains(each->path)) continue;
      kept.try_emplace(file->path, file).first->second.deletes.push_back(each);
    }
  }
  return scan::AsInputs(kept | std::views::values | std::ranges::to<std::vector>());
}

bool HoldsPositions(const work::WrittenFile& file) {
  return std::ranges::contains(file.columns, iceberg::kDeletePathFieldId,
                               &iceberg::ColumnStats::field_id);
}

int64_t CountJobs() {
  return std::ranges::count_if(MemoryBalances(),
                               [](const MemoryBalance& balance) { return !balance.job.empty(); });
}

// Gathers the copying of rows and of position deletes, and runs it as one round.
class CopyRound {
 public:
  CopyRound(const Sink& sink, work::Executor& executor, std::vector<DataFile>& added)
      : sink_(sink), executor_(executor), added_(added) {}

  void AddRows(const PartitionCompaction& plan) {
    if (plan.rewritten.empty()) return;
    RefuseNanoseconds(sink_.table(), "Rewriting the files of");
    std::optional<Row> partition;
    if (plan.spec_id == sink_.table().default_spec_id) partition = plan.partition;
    const auto copy = [&sink = sink_, partition](const scan::Batch& batch) {
      scan::Reader reader;
      return sink.WriteRows(reader.Finish(reader.Read(sink.table(), sink.fields(), batch)),
                            partition);
    };
    auto next = plan.rewritten.begin();
    for (const size_t count : plan.runs) {
      const auto first = std::exchange(next, std::next(next, static_cast<int64_t>(count)));
      const auto has_live_rows = [](int64_t rows, int64_t deleted) { return deleted < rows; };
      Add(WorthReading(scan::AsInputs({first, next}), has_live_rows), copy);
    }
  }

  // Not beside another job, for whose memory it would then wait.
  void WidenLoneCopy() {
    if (executor_.is_spread() || pieces_.size() != 1 || CountJobs() > 1) return;
    const int64_t rows = scan::Batch::All(inputs_.front()).Rows();
    pieces_.front().is_large = rows >= executor_.workers() * kRowsWorthAThread;
  }

  // A written file does not tell its spec, so one round has the deletes of only one.
  void AddPositions(const PartitionCompaction& plan) {
    if (plan.kept.empty()) return;
    if (spec_id_ && spec_id_ != plan.spec_id) Run();
    spec_id_ = plan.spec_id;
    const auto copy = [&sink = sink_, &plan](const scan::Batch& batch) {
      work::Unit unit =
          sink.WriteDeletes(scan::ListDeletedPositions(sink.table(), batch), plan.partition);
      auto& output = std::get<work::TableOutput>(unit.output);
      output.order_by.clear();
      output.keeps_order = true;
      return unit;
    };
    for (const iceberg::DeleteFiles& positions : GroupPositions(plan, executor_.is_spread())) {
      const auto has_deletes = [](int64_t /*rows*/, int64_t deleted) { return deleted > 0; };
      Add(WorthReading(KeptWith(plan, positions), has_deletes), copy);
    }
  }

  void Run() {
    if (pieces_.empty()) return;
    work::Outcome rows, positions;
    for (work::WrittenFile& file : executor_.Run(std::exchange(pieces_, {})).files) {
      (HoldsPositions(file) ? positions : rows).files.push_back(std::move(file));
    }
    sink_.Describe(std::move(rows), FileContent::kData, added_);
    const size_t first = added_.size();
    sink_.Describe(std::move(positions), FileContent::kPositionDeletes, added_);
    for (DataFile& file : std::span(added_).subspan(first)) file.spec_id = spec_id_.value();
    spec_id_.reset();
    inputs_.clear();
  }

 private:
  // Leaves out the files that are known to give nothing, which often spares the whole unit.
  std::vector<scan::Input> WorthReading(std::vector<scan::Input> inputs,
                                        bool (*gives_rows)(int64_t rows, int64_t deleted)) const {
    if (executor_.is_spread()) return inputs;
    const auto deleted = scan::CountDeletedRows(sink_.table(), inputs, executor_.stop());
    if (!deleted) return inputs;
    std::vector<scan::Input> worth;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (gives_rows(inputs[i].file().record_count, (*deleted)[i]))
        worth.push_back(std::move(inputs[i]));
    }
    return worth;
  }

  void Add(std::vector<scan::Input> inputs,
           const std::function<work::Unit(const scan::Batch&)>& copy) {
    if (inputs.empty()) return;
    pieces_.append_range(
        work::PiecesOf({scan::Batch::All(inputs_.emplace_back(std::move(inputs)))}, copy));
  }

  const Sink& sink_;
  work::Executor& executor_;
  std::vector<DataFile>& added_;
  std::deque<std::vector<scan::Input>> inputs_;  // Of the pieces.
  std::vector<work::Piece> pieces_;
  std::optional<int> spec_id_;
};

void CopyPartitions(const Sink& sink, std::span<const PartitionCompaction> plans, bool is_serial,
                    work::Executor& executor, std::vector<DataFile>& added) {
  CopyRound round(sink, executor, added);
  for (const PartitionCompaction& plan : plans) round.AddRows(plan);
  if (is_serial) {
    round.Run();
  } else {
    round.WidenLoneCopy();
  }
  std::vector<iceberg::ScanTask> vectors;
  for (const PartitionCompaction& plan : plans) {
    if (sink.table().format_version >= 3) {
      vectors.append_range(plan.kept);
    } else {
      round.AddPositions(plan);
    }
  }
  round.Run();
  added.append_range(WriteVectors(sink.table(), vectors, {}, executor));
}

std::optional<std::map<std::string, int64_t>> CountDeletesHere(const iceberg::DeleteFiles& deletes,
                                                               const std::stop_token& stop) {
  int64_t rows = 0;
  for (const iceberg::DataFilePtr& file : deletes) rows += file->record_count;
  const auto files =
      rows > kMostDeletesCountedHere ? std::nullopt : scan::AsPlainFiles({}, deletes);
  if (!files) return std::nullopt;
  std::map<std::string, int64_t> counts;
  for (const engine::PositionDeletes::File& file : *files) {
    ThrowIfStopped(stop);
    const auto positions = scan::LoadPositions(file);
    for (const auto& [path, set] : *positions) counts[path] += set.Count();
  }
  return counts;
}

// A file that an earlier compaction wrote stands for what that one replaced. If its snapshot has
// expired, no view is behind it that had read any of that.
int64_t Origin(const iceberg::TableMetadata& table, std::span<const DataFile> removed) {
  std::map<int64_t, int64_t> origins;
  for (const iceberg::Snapshot& snapshot : table.snapshots) {
    if (const auto origin = snapshot.Counter(iceberg::kOriginKey)) {
      origins[snapshot.sequence_number] = *origin;
    }
  }
  int64_t oldest = table.last_sequence_number;
  for (const DataFile& file : removed) {
    oldest = std::min(
        oldest, origins.try_emplace(file.sequence_number, file.sequence_number).first->second);
  }
  return oldest;
}

}  // namespace

DeleteCounter CountDeletesWith(work::Executor& executor) {
  return [&executor](const iceberg::DeleteFiles& deletes) {
    if (auto counts = CountDeletesHere(deletes, executor.stop())) return std::move(*counts);
    const auto count = [&] {
      scan::Reader reader;
      return work::Unit{reader.Finish(Format("SELECT file_path, count(*) FROM ({}) GROUP BY ALL",
                                             reader.ReadDeletes(deletes)))};
    };
    const work::Outcome outcome = executor.Run({{count}});
    std::map<std::string, int64_t> counts;
    for (const Row& row : outcome.rows) {
      counts[std::get<std::string>(row[0])] = std::get<int64_t>(row[1]);
    }
    return counts;
  };
}

Rewrite WriteCompaction(const iceberg::TableMetadata& table, std::span<const iceberg::Field> hidden,
                        std::span<const PartitionCompaction> plan, bool is_serial,
                        work::Executor& executor) {
  const Sink sink(table, hidden);
  Rewrite rewrite;
  try {
    const size_t at_once = is_serial ? 1 : plan.size();
    for (size_t first = 0; first < plan.size(); first += at_once) {
      CopyPartitions(sink, plan.subspan(first, at_once), is_serial, executor, rewrite.added);
    }
    for (const PartitionCompaction& partition : plan) {
      rewrite.read.append_range(partition.rewritten);
      rewrite.read.append_range(partition.kept);
      for (const auto& task : partition.rewritten) rewrite.removed.push_back(*task.file);
      for (const auto& file : partition.dropped) rewrite.removed.push_back(*file);
    }
  } catch (...) {
    Discard(rewrite);
    throw;
  }
  rewrite.summary[iceberg::kOriginKey] = std::to_string(Origin(table, rewrite.removed));
  return rewrite;
}

}  // namespace freshet::table
