#include "table/upkeep/compaction.h"

#include <algorithm>
#include <deque>

#include "base/format.h"
#include "iceberg/history.h"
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

void CopyRows(const Sink& sink, std::span<const PartitionCompaction> plans,
              work::Executor& executor, std::vector<DataFile>& added) {
  std::deque<std::vector<scan::Input>> runs;
  std::vector<work::Piece> pieces;
  for (const PartitionCompaction& plan : plans) {
    std::optional<Row> partition;
    if (plan.spec_id == sink.table().default_spec_id) partition = plan.partition;
    const auto copy = [&sink, partition](const scan::Batch& batch) {
      scan::Reader reader;
      return sink.WriteRows(reader.Finish(reader.Read(sink.table(), sink.fields(), batch)),
                            partition);
    };
    auto next = plan.rewritten.begin();
    for (const size_t count : plan.runs) {
      const auto first = std::exchange(next, std::next(next, static_cast<int64_t>(count)));
      runs.push_back(scan::AsInputs({first, next}));
      pieces.append_range(work::PiecesOf({scan::Batch::All(runs.back())}, copy));
    }
  }
  if (pieces.empty()) return;
  RefuseNanoseconds(sink.table(), "Rewriting the files of");
  sink.Describe(executor.Run(std::move(pieces)), FileContent::kData, added);
}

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

work::Unit CopyPositions(const Sink& sink, const PartitionCompaction& plan,
                         const iceberg::DeleteFiles& positions) {
  std::vector<Row> paths;
  paths.reserve(plan.kept.size());
  for (const iceberg::ScanTask& task : plan.kept) paths.push_back({task.file->path});
  scan::Reader reader;
  const std::string deletes = reader.ReadDeletes(positions);
  return sink.WriteDeletes(
      reader.Finish(Format("SELECT file_path, pos FROM ({}) SEMI JOIN ({}) ON file_path = v0",
                           deletes, reader.Constants({{kVarchar}}, paths))),
      plan.partition);
}

void CopyDeletes(const Sink& sink, std::span<const PartitionCompaction> plans,
                 work::Executor& executor, std::vector<DataFile>& added) {
  if (sink.table().format_version >= 3) {
    std::vector<iceberg::ScanTask> kept;
    for (const PartitionCompaction& plan : plans) kept.append_range(plan.kept);
    added.append_range(WriteVectors(sink.table(), kept, {}, executor));
    return;
  }
  std::map<int, std::vector<work::Piece>> by_spec;
  for (const PartitionCompaction& plan : plans) {
    if (plan.kept.empty()) continue;
    for (const iceberg::DeleteFiles& positions : GroupPositions(plan, executor.is_spread())) {
      by_spec[plan.spec_id].push_back(
          {.unit = [&sink, &plan, positions] { return CopyPositions(sink, plan, positions); }});
    }
  }
  for (auto& [spec_id, pieces] : by_spec) {
    const size_t first = added.size();
    sink.Describe(executor.Run(std::move(pieces)), FileContent::kPositionDeletes, added);
    for (DataFile& file : std::span(added).subspan(first)) file.spec_id = spec_id;
  }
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
                        std::span<const PartitionCompaction> plan, work::Executor& executor) {
  const Sink sink(table, hidden);
  Rewrite rewrite;
  try {
    const size_t at_once = executor.is_spread() ? plan.size() : 1;
    for (size_t first = 0; first < plan.size(); first += at_once) {
      CopyRows(sink, plan.subspan(first, at_once), executor, rewrite.added);
      CopyDeletes(sink, plan.subspan(first, at_once), executor, rewrite.added);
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
