#include "table/position_deletes.h"

#include <algorithm>
#include <map>

#include "base/format.h"
#include "base/profile.h"
#include "table/sink.h"

namespace freshet::table {
namespace {

// For each file, the index of the first that has the same spec and partition.
std::vector<int64_t> GroupByPartition(std::span<const scan::Input> files) {
  std::map<std::pair<int, std::string>, int64_t> firsts;
  std::vector<int64_t> groups;
  for (const scan::Input& input : files) {
    const std::pair key(input.file().spec_id, iceberg::PartitionKey(input.file().partition));
    groups.push_back(firsts.try_emplace(key, std::ssize(groups)).first->second);
  }
  return groups;
}

std::vector<scan::Batch> LargeBatches(std::span<const scan::Input> files, int workers,
                                      const work::Executor& executor) {
  if (executor.spreads_everything()) return executor.Batches(files);
  return scan::MakeBatches(files, executor.rows_per_unit() * 8, workers);
}

}  // namespace

std::vector<scan::Batch> DeletionBatches(std::span<const scan::Input> files,
                                         const work::Executor& executor) {
  return LargeBatches(files, executor.is_spread() ? executor.workers() : 1, executor);
}

std::vector<iceberg::DataFile> WritePositionDeletes(const iceberg::TableMetadata& table,
                                                    std::span<const scan::Input> files,
                                                    const std::vector<scan::Batch>& batches,
                                                    const BatchSelect& choose,
                                                    work::Executor& executor, double share) {
  const Sink sink(table, {});
  const std::vector<int64_t> groups = GroupByPartition(files);
  // The sink takes the group for the partition, so that specs need not agree.
  const auto write = [&](const scan::Batch& batch) {
    std::vector<Row> known;
    for (const scan::Input& input : batch.inputs) {
      const int64_t index = batch.first_file() + std::ssize(known);
      known.push_back({index, input.file().path, groups[index]});
    }
    scan::Reader reader;
    work::Unit unit = sink.WriteDeletes(
        reader.Finish(Format("SELECT v1 AS file_path, row_id % (1::BIGINT << {0}) AS pos, v2 "
                             "FROM ({1}) JOIN ({2}) ON row_id >> {0} = v0",
                             scan::kPositionBits, choose(reader, batch),
                             reader.Constants({{kBigInt, kVarchar, kBigInt}}, known))),
        Row{known.front().back()});
    if (std::ranges::any_of(known, [&](const Row& row) { return row[2] != known[0][2]; })) {
      std::get<work::TableOutput>(unit.output).partition_by = {{"v2", kBigInt}};
    }
    return unit;
  };
  std::vector<iceberg::DataFile> deletes;
  sink.Describe(executor.Run(work::PiecesOf(batches, write), share),
                iceberg::FileContent::kPositionDeletes, deletes);
  for (iceberg::DataFile& entry : deletes) {
    const iceberg::DataFile& data = files[std::get<int64_t>(entry.partition.at(0))].file();
    entry.spec_id = data.spec_id;
    entry.partition = data.partition;
  }
  return deletes;
}

BatchSelect ChooseStoredIds(const Exchange& chosen, const std::vector<scan::Batch>& batches,
                            work::Executor& executor) {
  const Exchange ids = chosen.ByBatches("stored_id", batches, executor, "stored_id");
  return [ids](scan::Reader& reader, const scan::Batch& batch) {
    return Format("SELECT stored_id AS row_id FROM ({})",
                  ids.SelectBatch(reader, "stored_id", batch));
  };
}

std::vector<iceberg::DataFile> DeleteStoredRows(const iceberg::TableMetadata& table,
                                                std::span<const scan::Input> files,
                                                const Exchange& chosen, work::Executor& executor,
                                                double share) {
  const ProfileStep step("Delete replaced rows");
  // No stored row is read, so more batches would mainly mean more delete files.
  std::vector<scan::Batch> batches;
  if (chosen.MayHave("stored_id")) batches = LargeBatches(files, 1, executor);
  const BatchSelect choose = ChooseStoredIds(chosen, batches, executor);
  return WritePositionDeletes(table, files, batches, choose, executor, share);
}

}  // namespace freshet::table
