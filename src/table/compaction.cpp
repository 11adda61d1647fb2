#include "table/compaction.h"

#include <algorithm>

#include "base/format.h"
#include "scan/reader.h"

namespace freshet::table {
namespace {

// A partition is rewritten once this share of its rows is deleted, so the cost of doing it stays in
// proportion to the changes. A tiny one waits for a few refreshes, or every refresh would do it.
constexpr int64_t kDeletedPercent = 30;
constexpr int64_t kFewestDeletedRows = 10'000;
constexpr size_t kFewestDeleteFiles = 8;

// More small files, or more delete files, than this are merged.
constexpr size_t kMostSmallFiles = 16;
constexpr int64_t kSmallFileBytes = int64_t{16} << 20;

// What to do in one partition. All its delete files are replaced.
struct Rewrite {
  Row partition;
  std::vector<scan::Input> files;
  iceberg::DeleteFiles deletes;
  std::vector<Row> kept_paths;  // Of the other files that have deletes.
};

std::optional<Rewrite> Choose(const Row& partition, const PartitionFiles& files,
                              int64_t small_rows) {
  const auto is_small = [&](const scan::Input& input) {
    return input.file().record_count < small_rows && input.file().size_bytes < kSmallFileBytes;
  };
  int64_t deleted = 0;
  for (const iceberg::DataFilePtr& file : files.deletes) deleted += file->record_count;
  const bool purge = deleted * 100 > scan::Batch::All(files.data).Rows() * kDeletedPercent &&
                     (deleted >= kFewestDeletedRows || files.deletes.size() >= kFewestDeleteFiles);
  const auto small_files = static_cast<size_t>(std::ranges::count_if(files.data, is_small));
  if (!purge && std::max(small_files, files.deletes.size()) <= kMostSmallFiles) return std::nullopt;

  Rewrite rewrite{.partition = partition, .deletes = files.deletes};
  for (const scan::Input& input : files.data) {
    const bool has_deletes = !input.change.after->empty();
    if (is_small(input) || (purge && has_deletes)) {
      rewrite.files.push_back(input);
    } else if (has_deletes) {
      rewrite.kept_paths.push_back({input.file().path});
    }
  }
  return rewrite;
}

work::Unit CopyRows(const Sink& sink, const scan::Batch& batch) {
  scan::Reader reader;
  return sink.WriteRows(reader.Finish(reader.Read(sink.table(), sink.fields(), batch)),
                        batch.Partition());
}

work::Unit CopyDeletes(const Sink& sink, const Rewrite& rewrite) {
  scan::Reader reader;
  const std::string deletes = reader.ReadDeletes(rewrite.deletes);
  return sink.WriteDeletes(
      reader.Finish(Format("SELECT file_path, pos FROM ({}) SEMI JOIN ({}) ON file_path = v0",
                           deletes, reader.Constants({{kVarchar}}, rewrite.kept_paths))),
      rewrite.partition);
}

}  // namespace

std::optional<iceberg::SnapshotChange> Compact(const Sink& sink, const PartitionedFiles& partitions,
                                               work::Executor& executor) {
  std::vector<Rewrite> rewrites;
  for (const auto& [partition, files] : partitions) {
    if (auto rewrite = Choose(partition, files, executor.rows_per_unit() / 4)) {
      rewrites.push_back(std::move(*rewrite));
    }
  }
  if (rewrites.empty()) return std::nullopt;

  iceberg::SnapshotChange change{.operation = "replace"};
  std::vector<scan::Batch> batches;
  std::vector<work::Piece> deletes;
  for (const Rewrite& rewrite : rewrites) {
    for (const scan::Input& input : rewrite.files) change.removed.push_back(input.file());
    for (const iceberg::DataFilePtr& file : rewrite.deletes) change.removed.push_back(*file);
    std::ranges::copy(scan::MakeBatches(rewrite.files, executor.rows_per_unit(), 1),
                      std::back_inserter(batches));
    if (!rewrite.kept_paths.empty())
      deletes.push_back({[&] { return CopyDeletes(sink, rewrite); }});
  }
  const auto copy = [&](const scan::Batch& batch) { return CopyRows(sink, batch); };
  sink.Describe(executor.Run(work::PiecesOf(batches, copy)), iceberg::FileContent::kData,
                change.added);
  sink.Describe(executor.Run(std::move(deletes)), iceberg::FileContent::kPositionDeletes,
                change.added);
  return change;
}

}  // namespace freshet::table
