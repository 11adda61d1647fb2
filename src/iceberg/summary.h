#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "iceberg/data_file.h"
#include "iceberg/manifest_list.h"

namespace freshet::iceberg {

// Gathers the standard counters of a snapshot's summary.
class SummaryBuilder {
 public:
  void Added(const DataFile& file);
  void Removed(const DataFile& file);

  // `manifests` are all of the new snapshot's, and `parent` may be null.
  Properties Build(const Snapshot* parent, std::span<const ManifestFile> manifests) const;

 private:
  int64_t Counter(const std::string& key) const;

  std::map<std::string, int64_t> counters_;
};

}  // namespace freshet::iceberg
