#include "iceberg/live_files.h"

#include <algorithm>

#include "base/stop.h"
#include "iceberg/equality_index.h"
#include "iceberg/manifest_fetching.h"
#include "iceberg/manifest_reader.h"
#include "iceberg/pruning.h"

namespace freshet::iceberg {
namespace {

void CheckFormat(const DataFile& file) {
  constexpr std::string_view kFormats[] = {"PARQUET", "ORC", "AVRO"};
  if (!file.IsDeletionVector() && !std::ranges::contains(kFormats, file.format)) {
    Fail(ErrorKind::kUnsupported, "{} files are not supported, only Parquet, ORC and Avro: {}",
         file.format, file.path);
  }
}

bool KeepsStatistics(const DataFile& file, int field_id, const ScanOptions& options) {
  switch (file.content) {
    case FileContent::kPositionDeletes:
      return field_id == kDeletePathFieldId;
    case FileContent::kEqualityDeletes:
      return std::ranges::contains(file.equality_ids, field_id);
    default:
      return std::ranges::contains(options.keep_stats, field_id);
  }
}

void AddLiveFiles(const TableMetadata& table, const ManifestSet& state,
                  const ManifestFile& manifest, const ScanOptions& options,
                  std::vector<DataFilePtr>& files, const FileTest& wanted) {
  StatsSelection needed;
  if (manifest.content == ManifestContent::kData) {
    needed = FieldIds(options.filter);
    needed->append_range(options.keep_stats);
  }
  ReadLiveEntries(table, manifest, state.LocationOf(manifest), needed, [&](ManifestEntry& entry) {
    ThrowIfStopped(options.stop);
    DataFile& file = entry.file;
    if (!MayMatch(table, file, options.filter) || (wanted && !wanted(file))) return;
    std::erase_if(file.columns, [&](const ColumnStats& column) {
      return !KeepsStatistics(file, column.field_id, options);
    });
    file.columns.shrink_to_fit();
    files.push_back(std::make_shared<const DataFile>(std::move(file)));
  });
}

}  // namespace

std::vector<DataFilePtr> CollectLiveFiles(const TableMetadata& table, const ManifestSet& state,
                                          std::vector<const ManifestFile*> manifests,
                                          const ScanOptions& options, const FileTest& wanted) {
  std::erase_if(manifests, [&](const ManifestFile* manifest) {
    return !MayMatch(table, *manifest, options.filter);
  });
  std::vector<DataFilePtr> files;
  VisitFetched(state, manifests, [&](const ManifestFile& manifest) {
    AddLiveFiles(table, state, manifest, options, files, wanted);
  });
  return files;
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
