#pragma once

#include <functional>
#include <vector>

#include "iceberg/scan.h"

// What planning a scan and planning a diff share.
namespace freshet::iceberg {

using FileTest = std::function<bool(const DataFile&)>;

std::vector<const ManifestFile*> ManifestsOf(const ManifestSet& state, ManifestContent content);

// Going by its size, if it does not count them.
int64_t GuessLiveFiles(const ManifestFile& manifest);

// The manifests' live files that may match the filter and that pass `wanted`, if given. A manifest
// is opened only if it may hold some that match. Throws kOutOfMemory rather than let the list take
// the process past its limit.
std::vector<DataFilePtr> CollectLiveFiles(const TableMetadata& table, const ManifestSet& state,
                                          std::vector<const ManifestFile*> manifests,
                                          const ScanOptions& options, const FileTest& wanted = {});

// Adds the keys of the equality deletes to the statistics that are kept. False if none was new.
bool KeepKeyStatistics(const DeleteFiles& deletes, ScanOptions& options);

// Throws kUnsupported unless Freshet can read the data file with these deletes.
void CheckReadable(const DataFile& data, const DeleteFiles& deletes);

}  // namespace freshet::iceberg
