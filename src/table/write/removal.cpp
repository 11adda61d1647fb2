#include "table/write/removal.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "table/position_deletes.h"

namespace freshet::table {
namespace {

iceberg::ScanTask TaskOf(const scan::Input& input) {
  return {input.change.file, input.change.after.value()};
}

// By the index of each file that has any.
std::map<int64_t, int64_t> CountChosen(const std::vector<scan::Batch>& batches,
                                       const RowChooser& choose, work::Executor& executor) {
  const auto count = [&](const scan::Batch& batch) {
    scan::Reader reader;
    return work::Unit{reader.Finish(
        Format("SELECT row_id >> {}, count(*) FROM (SELECT DISTINCT row_id FROM ({})) GROUP BY 1",
               scan::kPositionBits, choose(reader, batch)))};
  };
  std::map<int64_t, int64_t> counts;
  for (const Row& row : executor.Run(work::PiecesOf(batches, count)).rows) {
    counts[std::get<int64_t>(row[0])] += std::get<int64_t>(row[1]);
  }
  return counts;
}

// A vector's size is exact. Other deletes may overlap, or concern other files too.
int64_t MostLiveRows(const iceberg::ScanTask& task) {
  int64_t rows = task.file->record_count;
  for (const iceberg::DataFilePtr& deletes : task.deletes) {
    if (deletes->IsDeletionVector()) rows -= deletes->record_count;
  }
  return rows;
}

}  // namespace

Removal RemoveRows(const iceberg::TableMetadata& table, std::span<const scan::Input> files,
                   const RowChooser& choose, work::Executor& executor) {
  Removal removal{.snapshot_id = table.current_snapshot_id};
  std::vector<scan::Batch> batches = DeletionBatches(files, executor);
  std::vector<Row> thinned;
  for (const auto& [index, rows] : CountChosen(batches, choose, executor)) {
    iceberg::ScanTask task = TaskOf(files[index]);
    const bool goes_whole = rows == MostLiveRows(task);
    (goes_whole ? removal.whole_files : removal.thinned_files).push_back(std::move(task));
    if (!goes_whole) thinned.push_back({index});
  }
  if (thinned.empty()) return removal;
  if (table.format_version == 1) {
    Fail(ErrorKind::kUnsupported,
         "Removing single rows needs Iceberg format version 2, and the table has version 1. "
         "ALTER TABLE ... SET ('format-version' = '2') upgrades it");
  }

  const auto thinned_of = [&](const scan::Batch& batch) {
    return std::span(
        std::ranges::lower_bound(thinned, Row{batch.first_file()}),
        std::ranges::lower_bound(thinned, Row{batch.first_file() + std::ssize(batch.inputs)}));
  };
  std::erase_if(batches, [&](const scan::Batch& batch) { return thinned_of(batch).empty(); });
  const auto in_thinned = [&](scan::Reader& reader, const scan::Batch& batch) {
    return Format("SELECT DISTINCT row_id FROM ({}) SEMI JOIN ({}) ON row_id >> {} = v0",
                  choose(reader, batch), reader.Constants({{kBigInt}}, thinned_of(batch)),
                  scan::kPositionBits);
  };
  removal.positions = WritePositionDeletes(table, files, batches, in_thinned, executor);
  return removal;
}

void RemoveFiles(const iceberg::TableMetadata& table, std::vector<iceberg::ScanTask> files,
                 Removal& removal) {
  removal.snapshot_id = table.current_snapshot_id;
  std::ranges::move(files, std::back_inserter(removal.whole_files));
}

Removal RemoveAll(const iceberg::TableMetadata& table, const std::stop_token& stop) {
  Removal removal;
  RemoveFiles(table, LiveTasks(table, {.stop = stop}), removal);
  return removal;
}

std::vector<iceberg::ScanTask> LiveTasks(const iceberg::TableMetadata& table,
                                         const iceberg::ScanOptions& options) {
  return iceberg::PlanScan(table, iceberg::LoadManifests(table, table.CurrentSnapshot()), options);
}

std::vector<scan::Input> NewInputs(std::span<const iceberg::DataFile> files) {
  std::vector<iceberg::ScanTask> tasks;
  for (const iceberg::DataFile& file : files) {
    tasks.push_back({std::make_shared<iceberg::DataFile>(file)});
  }
  return scan::AsInputs(std::move(tasks));
}

}  // namespace freshet::table
