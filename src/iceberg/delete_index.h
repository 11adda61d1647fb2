#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "iceberg/scan.h"

namespace freshet::iceberg {

// Finds the delete files, of either kind, that apply to a data file.
class DeleteIndex {
 public:
  DeleteIndex(const TableMetadata& table, const DeleteFiles& deletes);

  // Sorted by path, each once.
  DeleteFiles For(const DataFile& data) const;

 private:
  // Position deletes for the paths from `lower` to `upper`.
  struct PathRange {
    std::string_view lower, upper;
    std::string_view highest_upper;  // Of this range and all before it.
    DataFilePtr file;
  };

  struct Partition {
    std::vector<PathRange> ranges;  // Sorted by `lower`.
    DeleteFiles unbounded;
  };

  std::unordered_map<std::string_view, DeleteFiles> by_path_;
  std::unordered_map<std::string, Partition> by_partition_;
  DeleteFiles global_;
};

// Whether the deletes may apply to some file of a data manifest.
bool MayApplyTo(const TableMetadata& table, const DataFile& deletes, const ManifestFile& manifest);

}  // namespace freshet::iceberg
