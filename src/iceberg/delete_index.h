#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "iceberg/equality_index.h"
#include "iceberg/intervals.h"
#include "iceberg/scan.h"

namespace freshet::iceberg {

// Finds the deletes, of every kind, that apply to a data file.
class DeleteIndex {
 public:
  // `table` must outlive the index.
  DeleteIndex(const TableMetadata& table, const DeleteFiles& deletes);

  // Sorted by Identity, each once. Throws kCorrupt if the file has two deletion vectors.
  DeleteFiles For(const DataFile& data) const;

  // Whether any would apply on its own. The deletes may come from different snapshots.
  bool Touches(const DataFile& data) const { return !Candidates(data).empty(); }

 private:
  // The position delete files of one partition that concern more than one data file.
  struct Partition {
    Intervals<std::string_view, DataFilePtr> by_paths;
    DeleteFiles unbounded;
  };

  DeleteFiles Candidates(const DataFile& data) const;

  std::unordered_map<std::string_view, DeleteFiles> by_path_;
  std::unordered_map<std::string, Partition> by_partition_;
  std::unordered_map<std::string, EqualityIndex> equality_;  // By partition, or "" if global.
};

// Whether the deletes may apply to some file of a data manifest.
bool MayApplyTo(const TableMetadata& table, const DataFile& deletes, const ManifestFile& manifest);

}  // namespace freshet::iceberg
