#include "table/upkeep/compaction.h"

#include <algorithm>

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

void CopyRows(const Sink& sink, const PartitionCompaction& plan, work::Executor& executor,
              std::vector<DataFile>& added) {
  if (plan.rewritten.empty()) return;
  RefuseNanoseconds(sink.table(), "Rewriting the files of");
  const std::vector<scan::Input> inputs = scan::AsInputs(plan.rewritten);
  std::optional<Row> partition;
  if (plan.spec_id == sink.table().default_spec_id) partition = plan.partition;
  const auto copy = [&](const scan::Batch& batch) {
    scan::Reader reader;
    return sink.WriteRows(reader.Finish(reader.Read(sink.table(), sink.fields(), batch)),
                          partition);
  };
  sink.Describe(executor.Run(work::PiecesOf({scan::Batch::All(inputs)}, copy)), FileContent::kData,
                added);
}

void CopyDeletes(const Sink& sink, const PartitionCompaction& plan, work::Executor& executor,
                 std::vector<DataFile>& added) {
  if (plan.kept.empty()) return;
  if (sink.table().format_version >= 3) {
    added.append_range(WriteVectors(sink.table(), plan.kept, {}, executor));
    return;
  }
  iceberg::DeleteFiles positions = plan.dropped;
  std::erase_if(positions,
                [](const auto& file) { return file->content != FileContent::kPositionDeletes; });
  std::vector<Row> paths;
  paths.reserve(plan.kept.size());
  for (const iceberg::ScanTask& task : plan.kept) paths.push_back({task.file->path});
  const auto copy = [&] {
    scan::Reader reader;
    const std::string deletes = reader.ReadDeletes(positions);
    return sink.WriteDeletes(
        reader.Finish(Format("SELECT file_path, pos FROM ({}) SEMI JOIN ({}) ON file_path = v0",
                             deletes, reader.Constants({{kVarchar}}, paths))),
        plan.partition);
  };
  const size_t first = added.size();
  sink.Describe(executor.Run({{copy}}), FileContent::kPositionDeletes, added);
  for (DataFile& file : std::span(added).subspan(first)) file.spec_id = plan.spec_id;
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
    for (const PartitionCompaction& partition : plan) {
      CopyRows(sink, partition, executor, rewrite.added);
      CopyDeletes(sink, partition, executor, rewrite.added);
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
