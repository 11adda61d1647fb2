#pragma once

#include <functional>
#include <stop_token>
#include <vector>

#include "iceberg/data_file.h"
#include "iceberg/filter.h"
#include "iceberg/manifest_list.h"
#include "iceberg/metadata.h"

namespace freshet::iceberg {

struct ScanOptions {
  // Only skips files. The caller still has to apply it to the rows.
  Filter filter;
  // The fields whose statistics stay in the data files returned, beside the keys of equality
  // deletes. The filter's need not be listed.
  std::vector<int> keep_stats;
  std::stop_token stop;
  // Leaves out what neither reading a file nor RangeOf needs: its split offsets, and the statistics
  // of a field whose value its partition gives.
  bool is_brief = false;
};

// What deletes rows of one data file, sorted by Identity: any equality delete files, and either one
// deletion vector or any position delete files. Those may also hold rows for other data files.
using DeleteFiles = std::vector<DataFilePtr>;

struct ScanTask {
  DataFilePtr file;
  DeleteFiles deletes;
};

// The live data files that may hold matching rows. `table` supplies specs and types, and may be
// newer than `state`. A path that is live twice gives two tasks, and its rows count twice.
// Throws kUnsupported if a task would need a file that is not Parquet, ORC, Avro or a vector.
std::vector<ScanTask> PlanScan(const TableMetadata& table, const ManifestSet& state,
                               const ScanOptions& options = {});

// The same tasks in parts of some tens of thousands, for a caller that need not hold them all.
void PlanScanInParts(const TableMetadata& table, const ManifestSet& state,
                     const ScanOptions& options,
                     const std::function<void(std::vector<ScanTask>)>& visit);

// The live delete files, whether or not they still apply to any data file.
DeleteFiles LiveDeleteFiles(const TableMetadata& table, const ManifestSet& state,
                            const ScanOptions& options = {});

// Every live data file, delete file and vector, with all its statistics, in the manifests' order.
std::vector<DataFilePtr> AllLiveFiles(const TableMetadata& table, const ManifestSet& state,
                                      const std::stop_token& stop = {});

}  // namespace freshet::iceberg
