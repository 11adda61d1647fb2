#include "iceberg/delete_index.h"

#include <algorithm>

#include "base/error.h"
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
  if (!deletes.referenced_data_file.empty()) return *deletes.referenced_data_file;
  const ColumnStats* paths = PathBounds(deletes);
  if (paths == nullptr || paths->lower_bound != paths->upper_bound) return {};
  return *paths->lower_bound;
}

bool IsGlobal(const TableMetadata& table, const DataFile& deletes) {
  if (deletes.content != FileContent::kEqualityDeletes) return false;
  const PartitionSpec* spec = table.FindSpec(deletes.spec_id);
  if (spec == nullptr || spec->fields.empty()) return deletes.partition.empty();
  return std::ranges::all_of(spec->fields, [](const PartitionField& field) {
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
  std::unordered_map<std::string, DeleteFiles> equality;
  for (const DataFilePtr& file : deletes) {
    if (file->content == FileContent::kEqualityDeletes) {
      equality[IsGlobal(table, *file) ? "" : ScopeKey(*file)].push_back(file);
    } else if (const std::string_view target = OnlyTarget(*file); !target.empty()) {
      by_path_[target].push_back(file);
    } else if (const ColumnStats* paths = PathBounds(*file)) {
      by_partition_[ScopeKey(*file)].by_paths.Add(*paths->lower_bound, *paths->upper_bound, file);
    } else {
      by_partition_[ScopeKey(*file)].unbounded.push_back(file);
    }
  }
  for (auto& [scope, partition] : by_partition_) partition.by_paths.Sort();
  for (const auto& [scope, files] : equality) equality_.try_emplace(scope, table, files);
}

DeleteFiles DeleteIndex::Candidates(const DataFile& data) const {
  DeleteFiles found;
  const auto consider = [&](const DataFilePtr& deletes) {
    if (Reaches(*deletes, data.sequence_number)) found.push_back(deletes);
  };
  const std::string_view path = data.path;
  if (const auto own = by_path_.find(path); own != by_path_.end()) {
    std::ranges::for_each(own->second, consider);
  }
  if (by_partition_.empty() && equality_.empty()) return found;
  const std::string own_scope = ScopeKey(data);
  if (const auto partition = by_partition_.find(own_scope); partition != by_partition_.end()) {
    std::ranges::for_each(partition->second.unbounded, consider);
    partition->second.by_paths.ForEachOverlapping(path, path, consider);
  }
  for (const auto& scope : {equality_.find(own_scope), equality_.find("")}) {
    if (scope != equality_.end()) scope->second.Find(data, found);
  }
  return found;
}

DeleteFiles DeleteIndex::For(const DataFile& data) const {
  DeleteFiles found = Candidates(data);
  std::ranges::sort(found, {}, &DataFile::Identity);
  found.erase(std::ranges::unique(found, {}, &DataFile::Identity).begin(), found.end());
  const auto vectors = std::ranges::count_if(found, &DataFile::IsDeletionVector);
  if (vectors > 1) {
    Fail(ErrorKind::kCorrupt, "The data file {} has {} deletion vectors, and may have only one",
         data.path, vectors);
  }
  if (vectors == 1) {
    std::erase_if(found, [](const DataFilePtr& file) {
      return file->content == FileContent::kPositionDeletes && !file->IsDeletionVector();
    });
  }
  return found;
}

bool MayApplyTo(const TableMetadata& table, const DataFile& deletes, const ManifestFile& manifest) {
  if (!Reaches(deletes, manifest.min_sequence_number)) return false;
  if (IsGlobal(table, deletes)) return true;
  if (deletes.spec_id != manifest.spec_id) return !OnlyTarget(deletes).empty();
  return MayHoldPartitionOf(table, manifest, deletes);
}

}  // namespace freshet::iceberg
