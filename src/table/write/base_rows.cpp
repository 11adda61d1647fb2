#include "table/write/base_rows.h"

#include <set>

#include "base/format.h"

namespace freshet::table {

BaseRows::BaseRows(std::span<const scan::Input> stored, const Removal& removal) {
  std::set<const iceberg::DataFile*> touched;
  for (const iceberg::ScanTask& task : removal.whole_files) touched.insert(task.file.get());
  for (const iceberg::ScanTask& task : removal.thinned_files) touched.insert(task.file.get());
  for (int64_t place = 0; place < std::ssize(stored); ++place) {
    if (!touched.contains(&stored[place].file())) continue;
    places_.push_back(place);
    files_.push_back(stored[place]);
  }
}

std::string BaseRows::Narrow(scan::Reader& reader, const scan::Batch& batch,
                             const std::string& rows, const std::string& decisions) const {
  std::vector<Row> shifts;
  for (int64_t file = batch.first_file(); shifts.size() < batch.inputs.size(); ++file)
    shifts.push_back({places_[file], ShiftOf(file)});
  reader.AddSetup(engine::kKeepJoinOrder);
  return Format(
      "SELECT b.*, d.base_id, d.winner_id FROM ({}) b JOIN (SELECT base_id, row_id AS winner_id, "
      "base_id - v1 AS own_id FROM ({}) JOIN ({}) ON base_id >> {} = v0) d ON b.row_id = d.own_id",
      rows, decisions, reader.Constants({{kBigInt, kBigInt}}, shifts), scan::kPositionBits);
}

BatchSelect BaseRows::Narrowing(const BatchSelect& select, const Exchange& decisions,
                                work::Executor& executor) const {
  std::vector<Slice> ranges;
  for (const scan::Batch& batch : executor.Batches(files_)) ranges.push_back(StoredIds(batch));
  const Exchange by_base = decisions.ByRanges("base_id", ranges, executor, "base_id, row_id");
  return [=, this](scan::Reader& reader, const scan::Batch& batch) {
    const std::string wanted = by_base.Read(reader, StoredIds(batch), "base_id");
    return Narrow(reader, batch, select(reader, batch), wanted);
  };
}

int64_t BaseRows::ShiftOf(int64_t file) const {
  return (places_[file] - file) << scan::kPositionBits;
}

Slice BaseRows::StoredIds(const scan::Batch& batch) const {
  if (batch.inputs.empty()) return {0, 0};
  const int64_t last_file = batch.first_file() + std::ssize(batch.inputs) - 1;
  return {batch.begin + ShiftOf(batch.first_file()), batch.end - 1 + ShiftOf(last_file)};
}

}  // namespace freshet::table
