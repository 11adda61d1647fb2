#include "iceberg/live_files.h"

#include <algorithm>

#include "base/stop.h"
#include "iceberg/manifest_reader.h"
#include "iceberg/pruning.h"

namespace freshet::iceberg {
namespace {

void CheckFormat(const DataFile& file) {
  if (file.format != "PARQUET") {
    Fail(ErrorKind::kUnsupported, "{} files are not supported, only Parquet: {}", file.format,
         file.path);
  }
}

}  // namespace

void CollectLiveFiles(const TableMetadata& table, const ManifestSet& state,
                      const ManifestFile& manifest, const ScanOptions& options,
                      std::vector<DataFilePtr>& files, const FileTest& wanted) {
  if (!MayMatch(table, manifest, options.filter)) return;
  const bool is_data = manifest.content == ManifestContent::kData;
  const std::vector<int> kept = is_data ? options.keep_stats : std::vector{kDeletePathFieldId};
  std::vector<int> needed = is_data ? FieldIds(options.filter) : std::vector<int>();
  needed.append_range(kept);

  ReadLiveEntries(table, manifest, state.LocationOf(manifest), needed, [&](ManifestEntry& entry) {
    ThrowIfStopped(options.stop);
    DataFile& file = entry.file;
    if (!MayMatch(table, file, options.filter) || (wanted && !wanted(file))) return;
    std::erase_if(file.columns, [&](const ColumnStats& column) {
      return !std::ranges::contains(kept, column.field_id);
    });
    file.columns.shrink_to_fit();
    files.push_back(std::make_shared<const DataFile>(std::move(file)));
  });
}

void CheckReadable(const DataFile& data, const DeleteFiles& deletes) {
  CheckFormat(data);
  for (const DataFilePtr& file : deletes) {
    if (file->content == FileContent::kEqualityDeletes) {
      Fail(ErrorKind::kUnsupported, "Iceberg equality deletes are not supported: {}", file->path);
    }
    CheckFormat(*file);
  }
}

}  // namespace freshet::iceberg
