#include "table/position_deletes.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "base/format.h"
#include "base/profile.h"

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

// Delete files are sorted by path and position. Numbers in that order are sorted in their place,
// which takes a fraction of the time and memory. `groups` begins with the batch's first file.
std::string SelectInOrder(const scan::Batch& batch, std::span<const int64_t> groups,
                          const std::string& chosen) {
  std::vector<size_t> by_path(batch.inputs.size());
  std::ranges::iota(by_path, size_t{0});
  const auto path_of = [&](size_t file) -> const std::string& {
    return batch.inputs[file].file().path;
  };
  std::ranges::stable_sort(by_path, {}, path_of);
  std::vector<std::string> first_places(by_path.size()), paths, parts;
  for (const size_t file : by_path) {
    first_places[file] = Format("{}::BIGINT", paths.size() << scan::kPositionBits);
    paths.push_back(engine::Quote(path_of(file)));
    parts.push_back(std::to_string(groups[file]));
  }
  const int64_t last_position = (int64_t{1} << scan::kPositionBits) - 1;
  const std::string file = Format("(row_id >> {}) - {}", scan::kPositionBits, batch.first_file());
  const std::string rank = Format("(place >> {})", scan::kPositionBits);
  return Format(
      "SELECT {} AS file_path, place & {} AS pos, {} AS part FROM "
      "(SELECT {} | (row_id & {}) AS place FROM ({}) WHERE {} BETWEEN 0 AND {} ORDER BY place)",
      scan::PerFile(paths, rank), last_position, scan::PerFile(parts, rank),
      scan::PerFile(first_places, file), last_position, chosen, file, paths.size() - 1);
}

// The sink takes the group for the partition, so that specs need not agree.
work::Unit WriteChosen(const Sink& sink, const scan::Batch& batch, std::span<const int64_t> groups,
                       const BatchSelect& choose) {
  groups = groups.first(batch.inputs.size());
  scan::Reader reader;
  std::string positions = SelectInOrder(batch, groups, choose(reader, batch));
  work::Unit unit = sink.WriteDeletes(reader.Finish(std::move(positions)), Row{groups.front()});
  auto& output = std::get<work::TableOutput>(unit.output);
  output.order_by.clear();
  output.keeps_order = true;
  if (std::ranges::count(groups, groups.front()) < std::ssize(groups)) {
    output.partition_by = {{"part", kBigInt}};
  }
  return unit;
}

work::Outcome TakeDeleteFiles(work::Outcome& outcome) {
  work::Outcome deletes;
  for (work::WrittenFile& file : std::exchange(outcome.files, {})) {
    const bool has_positions = std::ranges::contains(file.columns, iceberg::kDeletePositionFieldId,
                                                     &iceberg::ColumnStats::field_id);
    (has_positions ? deletes : outcome).files.push_back(std::move(file));
  }
  return deletes;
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
  return ReplaceStoredRows(Sink(table, {}), {}, files, batches, choose, executor, share);
}

std::vector<iceberg::DataFile> ReplaceStoredRows(const Sink& sink, std::vector<work::Piece> rows,
                                                 std::span<const scan::Input> files,
                                                 const std::vector<scan::Batch>& batches,
                                                 const BatchSelect& choose,
                                                 work::Executor& executor, double share) {
  const std::vector<int64_t> groups = GroupByPartition(files);
  const auto write = [&](const scan::Batch& batch) {
    return WriteChosen(sink, batch, std::span(groups).subspan(batch.first_file()), choose);
  };
  rows.append_range(work::PiecesOf(batches, write));
  work::Outcome written = executor.Run(std::move(rows), share);
  work::Outcome deletes = TakeDeleteFiles(written);
  std::vector<iceberg::DataFile> added;
  sink.Describe(std::move(written), iceberg::FileContent::kData, added);
  const size_t data_files = added.size();
  sink.Describe(std::move(deletes), iceberg::FileContent::kPositionDeletes, added);
  for (iceberg::DataFile& entry : std::span(added).subspan(data_files)) {
    const iceberg::DataFile& data = files[std::get<int64_t>(entry.partition.at(0))].file();
    entry.spec_id = data.spec_id;
    entry.partition = data.partition;
  }
  return added;
}

std::vector<iceberg::DataFile> ReplaceStoredRows(const Sink& sink, std::vector<work::Piece> rows,
                                                 std::span<const scan::Input> files,
                                                 const Exchange& chosen, work::Executor& executor,
                                                 double share) {
  // No stored row is read, so more batches would mainly mean more delete files.
  std::vector<scan::Batch> batches;
  if (chosen.MayHave("stored_id")) {
    const bool are_few = !executor.is_spread() && chosen.Rows() <= executor.rows_per_unit();
    batches =
        are_few ? scan::MakeBatches(files, INT64_MAX / 2, 1) : LargeBatches(files, 1, executor);
  }
  const BatchSelect choose = ChooseStoredIds(chosen, batches, executor);
  return ReplaceStoredRows(sink, std::move(rows), files, batches, choose, executor, share);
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
  return ReplaceStoredRows(Sink(table, {}), {}, files, chosen, executor, share);
}

}  // namespace freshet::table
