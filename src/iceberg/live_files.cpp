#include "iceberg/live_files.h"

#include <algorithm>
#include <unordered_map>

#include "base/ceiling.h"
#include "base/stop.h"
#include "iceberg/column_range.h"
#include "iceberg/equality_index.h"
#include "iceberg/manifest_fetching.h"
#include "iceberg/manifest_reader.h"
#include "iceberg/pruning.h"

namespace freshet::iceberg {
namespace {

void CheckFormat(const DataFile& file) {
  constexpr std::string_view kFormats[] = {"PARQUET", "ORC", "AVRO"};
  if (!file.IsDeletionVector() && !std::ranges::contains(kFormats, *file.format)) {
    Fail(ErrorKind::kUnsupported, "{} files are not supported, only Parquet, ORC and Avro: {}",
         *file.format, file.path);
  }
}

// About what a file takes in the list, and then in those that the caller makes of it.
constexpr int64_t kListedFileBytes = 400;
constexpr int64_t kLaterBytesPerFile = 160;
constexpr size_t kFilesPerMemoryCheck = 4096;

class FileCollector {
 public:
  FileCollector(const TableMetadata& table, const ScanOptions& options, const FileTest& wanted)
      : table_(table), options_(options), wanted_(wanted) {}

  void Add(const ManifestFile& manifest, const std::string& location) {
    StatsSelection needed;
    if (manifest.content == ManifestContent::kData) {
      needed = FieldIds(options_.filter);
      needed->append_range(options_.keep_stats);
    }
    ReadLiveEntries(table_, manifest, location, needed, [&](ManifestEntry& entry) {
      ThrowIfStopped(options_.stop);
      DataFile& file = entry.file;
      if (!MayMatch(table_, file, options_.filter) || (wanted_ && !wanted_(file))) return;
      Shrink(file);
      files_.push_back(std::make_shared<const DataFile>(std::move(file)));
      if (files_.size() % kFilesPerMemoryCheck == 0) RequireRoom();
    });
  }

  std::vector<DataFilePtr> Finish() { return std::move(files_); }

 private:
  bool KeepsStatistics(const DataFile& file, int field_id) const {
    switch (file.content) {
      case FileContent::kPositionDeletes:
        return field_id == kDeletePathFieldId;
      case FileContent::kEqualityDeletes:
        return std::ranges::contains(file.equality_ids, field_id);
      default:
        return std::ranges::contains(options_.keep_stats, field_id) &&
               !(options_.is_brief && IdentityValue(table_, file, field_id));
    }
  }

  void Shrink(DataFile& file) {
    std::erase_if(file.columns, [&](const ColumnStats& column) {
      return !KeepsStatistics(file, column.field_id);
    });
    file.columns.shrink_to_fit();
    if (options_.is_brief) file.split_offsets = {};
    file.partition =
        partitions_.try_emplace(PartitionKey(file.partition), file.partition).first->second;
  }

  void RequireRoom() const {
    const int64_t count = std::ssize(files_);
    // A short list is not to blame. The watchdog makes room for it.
    if (count * (kListedFileBytes + kLaterBytesPerFile) < ResidentCeiling() / 4) return;
    if (HasRoomFor(int64_t{kFilesPerMemoryCheck} * kListedFileBytes + count * kLaterBytesPerFile))
      return;
    Fail(ErrorKind::kOutOfMemory,
         "The table at {} has more than {} files to read, and their list does not fit the memory "
         "limit. Compact the table, read fewer partitions at a time, or raise the limit",
         table_.location, count);
  }

  const TableMetadata& table_;
  const ScanOptions& options_;
  const FileTest& wanted_;
  std::unordered_map<std::string, Shared<Row>> partitions_;  // By PartitionKey.
  std::vector<DataFilePtr> files_;
};

}  // namespace

std::vector<const ManifestFile*> ManifestsOf(const ManifestSet& state, ManifestContent content) {
  std::vector<const ManifestFile*> manifests;
  for (const ManifestFile& manifest : state.manifests) {
    if (manifest.content == content) manifests.push_back(&manifest);
  }
  return manifests;
}

int64_t GuessLiveFiles(const ManifestFile& manifest) {
  constexpr int64_t kUsualEntryBytes = 100;
  return manifest.LiveFiles().value_or(manifest.length / kUsualEntryBytes + 1);
}

std::vector<DataFilePtr> CollectLiveFiles(const TableMetadata& table, const ManifestSet& state,
                                          std::vector<const ManifestFile*> manifests,
                                          const ScanOptions& options, const FileTest& wanted) {
  std::erase_if(manifests, [&](const ManifestFile* manifest) {
    return !MayMatch(table, *manifest, options.filter);
  });
  FileCollector collector(table, options, wanted);
  VisitFetched(state, manifests, [&](const ManifestFile& manifest) {
    collector.Add(manifest, state.LocationOf(manifest));
  });
  return collector.Finish();
}

bool KeepKeyStatistics(const DeleteFiles& deletes, ScanOptions& options) {
  const size_t kept = options.keep_stats.size();
  for (const int id : EqualityFieldIds(deletes)) {
    if (!std::ranges::contains(options.keep_stats, id)) options.keep_stats.push_back(id);
  }
  return options.keep_stats.size() > kept;
}

void CheckReadable(const DataFile& data, const DeleteFiles& deletes) {
  CheckFormat(data);
  for (const DataFilePtr& file : deletes) CheckFormat(*file);
}

}  // namespace freshet::iceberg
