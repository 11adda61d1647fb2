#include "iceberg/delete_index.h"

#include <algorithm>

#include "iceberg/pruning.h"

namespace freshet::iceberg {
namespace {

std::string ScopeKey(const DataFile& file) {
  return std::to_string(file.spec_id) + ':' + PartitionKey(file.partition);
}

// Null unless these are position deletes with both bounds on their paths.
const ColumnStats* PathBounds(const DataFile& deletes) {
  if (deletes.content != FileContent::kPositionDeletes) return nullptr;
  const ColumnStats* paths = deletes.FindColumn(kDeletePathFieldId);
  return paths != nullptr && paths->lower_bound && paths->upper_bound ? paths : nullptr;
}

// Empty unless the deletes concern one data file only.
std::string_view OnlyTarget(const DataFile& deletes) {
  if (deletes.content != FileContent::kPositionDeletes) return {};
  if (!deletes.referenced_data_file.empty()) return deletes.referenced_data_file;
  const ColumnStats* paths = PathBounds(deletes);
  if (paths == nullptr || paths->lower_bound != paths->upper_bound) return {};
  return *paths->lower_bound;
}

bool IsGlobal(const TableMetadata& table, const DataFile& deletes) {
  if (deletes.content != FileContent::kEqualityDeletes) return false;
  const PartitionSpec* spec = table.FindSpec(deletes.spec_id);
  return spec == nullptr || std::ranges::all_of(spec->fields, [](const PartitionField& field) {
           return field.transform.kind == TransformKind::kVoid;
         });
}

// Position deletes reach the rows of their own commit, and equality deletes do not.
bool Reaches(const DataFile& deletes, int64_t data_sequence_number) {
  return deletes.content == FileContent::kPositionDeletes
             ? data_sequence_number <= deletes.sequence_number
             : data_sequence_number < deletes.sequence_number;
}

}  // namespace

DeleteIndex::DeleteIndex(const TableMetadata& table, const DeleteFiles& deletes) {
  for (const DataFilePtr& file : deletes) {
    if (const std::string_view target = OnlyTarget(*file); !target.empty()) {
      by_path_[target].push_back(file);
    } else if (IsGlobal(table, *file)) {
      global_.push_back(file);
    } else if (const ColumnStats* paths = PathBounds(*file)) {
      by_partition_[ScopeKey(*file)].ranges.push_back(
          {.lower = *paths->lower_bound, .upper = *paths->upper_bound, .file = file});
    } else {
      by_partition_[ScopeKey(*file)].unbounded.push_back(file);
    }
  }
  for (auto& [key, partition] : by_partition_) {
    std::ranges::sort(partition.ranges, {}, &PathRange::lower);
    std::string_view highest;
    for (PathRange& range : partition.ranges) {
      range.highest_upper = highest = std::max(highest, range.upper);
    }
  }
}

DeleteFiles DeleteIndex::For(const DataFile& data) const {
  DeleteFiles found;
  const auto consider = [&](const DataFilePtr& deletes) {
    if (Reaches(*deletes, data.sequence_number)) found.push_back(deletes);
  };
  const std::string_view path = data.path;
  std::ranges::for_each(global_, consider);
  if (const auto own = by_path_.find(path); own != by_path_.end()) {
    std::ranges::for_each(own->second, consider);
  }
  if (const auto scope = by_partition_.find(ScopeKey(data)); scope != by_partition_.end()) {
    const auto& [ranges, unbounded] = scope->second;
    std::ranges::for_each(unbounded, consider);
    auto range = std::ranges::upper_bound(ranges, path, {}, &PathRange::lower);
    while (range != ranges.begin() && (--range)->highest_upper >= path) {
      if (range->upper >= path) consider(range->file);
    }
  }
  std::ranges::sort(found, {}, &DataFile::path);
  found.erase(std::ranges::unique(found, {}, &DataFile::path).begin(), found.end());
  return found;
}

bool MayApplyTo(const TableMetadata& table, const DataFile& deletes, const ManifestFile& manifest) {
  if (!Reaches(deletes, manifest.min_sequence_number)) return false;
  if (IsGlobal(table, deletes)) return true;
  if (deletes.spec_id != manifest.spec_id) return !OnlyTarget(deletes).empty();
  return MayHoldPartitionOf(table, manifest, deletes);
}

}  // namespace freshet::iceberg
