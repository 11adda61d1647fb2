#include "iceberg/diff.h"

#include <algorithm>
#include <limits>
#include <map>

#include "base/error.h"
#include "iceberg/delete_index.h"
#include "iceberg/live_files.h"
#include "iceberg/shared_entries.h"

namespace freshet::iceberg {
namespace {

using Manifests = std::vector<const ManifestFile*>;
using Files = std::vector<DataFilePtr>;

// Two multisets, split by which of them has each item.
template <typename Item>
struct Comparison {
  std::vector<Item> only_before, only_after;
  std::vector<std::pair<Item, Item>> both;
};

template <typename Item, typename KeyOf>
Comparison<Item> Compare(std::vector<Item> before, std::vector<Item> after, const KeyOf& key_of) {
  if (before.empty()) return {std::move(before), std::move(after)};
  std::multimap<std::invoke_result_t<KeyOf, Item>, Item> unmatched;
  for (const Item& item : before) unmatched.emplace(key_of(item), item);
  Comparison<Item> comparison;
  for (Item& item : after) {
    if (auto match = unmatched.extract(key_of(item))) {
      comparison.both.emplace_back(std::move(match.mapped()), std::move(item));
    } else {
      comparison.only_after.push_back(std::move(item));
    }
  }
  for (auto& [key, item] : unmatched) comparison.only_before.push_back(std::move(item));
  return comparison;
}

// Entries inherit from the list, so one manifest under two sequence numbers is two manifests.
Comparison<const ManifestFile*> CompareManifests(const ManifestSet& before,
                                                 const ManifestSet& after,
                                                 ManifestContent content) {
  return Compare(ManifestsOf(before, content), ManifestsOf(after, content),
                 [](const ManifestFile* manifest) {
                   return std::pair(std::string_view(manifest->path), manifest->sequence_number);
                 });
}

// The partition can supply column values, so one path under two partitions is two sets of rows.
auto RowsKey(const DataFilePtr& file) {
  return std::tuple(file->Identity(), file->spec_id, PartitionKey(file->partition));
}

// Entries that are equal in this are also subject to the same deletes.
auto EntryKey(const DataFilePtr& file) { return std::pair(RowsKey(file), file->sequence_number); }

void CheckNotOverwritten(const Files& before, const Files& after) {
  if (before.empty() || after.empty()) return;
  const auto identity = [](const DataFilePtr& file) { return file->Identity(); };
  const auto size = [](const DataFilePtr& file) {
    return file->IsDeletionVector() ? file->content_size : file->size_bytes;
  };
  for (const auto& [was, is] : Compare(before, after, identity).both) {
    if (was->record_count != is->record_count || size(was) != size(is)) {
      Fail(ErrorKind::kMissingFile, "The file {} was overwritten, so its earlier rows are gone",
           is->path);
    }
  }
}

// Fewer entries are held at once, which is quicker.
bool AreMany(const Manifests& manifests) {
  constexpr int64_t kManyEntries = 20'000;
  int64_t entries = 0;
  for (const ManifestFile* manifest : manifests) entries += GuessLiveFiles(*manifest);
  return entries >= kManyEntries;
}

class Differ {
 public:
  Differ(const TableMetadata& table, const ManifestSet& before, const ManifestSet& after,
         ScanOptions options)
      : table_(table), before_(before), after_(after), options_(std::move(options)) {}

  std::vector<FileChange> Run() {
    const auto delete_manifests = CompareManifests(before_, after_, ManifestContent::kDeletes);
    Files deletes_before = Read(before_, delete_manifests.only_before);
    Files deletes_after = Read(after_, delete_manifests.only_after);
    CheckNotOverwritten(deletes_before, deletes_after);
    Comparison<DataFilePtr> deletes = Compare(deletes_before, deletes_after, EntryKey);
    Files changed_deletes = std::move(deletes.only_before);
    changed_deletes.append_range(deletes.only_after);

    KeepKeyStatistics(deletes_before, options_);
    KeepKeyStatistics(deletes_after, options_);
    Comparison<DataFilePtr> files = FindCandidates(changed_deletes);

    // Old delete files count too, except those older than every candidate.
    const int64_t oldest = OldestSequenceNumber(files);
    Manifests shared;
    for (const auto& [was, is] : delete_manifests.both) {
      if (is->sequence_number >= oldest) shared.push_back(is);
    }
    const Files shared_deletes = Read(after_, shared);
    // Reading the manifests again costs far less than applying deletes whose keys cannot match.
    if (KeepKeyStatistics(shared_deletes, options_)) {
      files = {};
      files = FindCandidates(changed_deletes);
    }
    deletes_before.append_range(shared_deletes);
    deletes_after.append_range(shared_deletes);
    return Changes(files, DeleteIndex(table_, deletes_before), DeleteIndex(table_, deletes_after));
  }

 private:
  Files Read(const ManifestSet& state, const Manifests& manifests) const {
    return CollectLiveFiles(table_, state, manifests, options_);
  }

  // It may leave out entries that both sides have, unless they are touched.
  std::pair<Files, Files> ReadBothSides(const Comparison<const ManifestFile*>& manifests,
                                        const FileTest& is_touched) const {
    const Manifests &was = manifests.only_before, &is = manifests.only_after;
    if (AreMany(was) && AreMany(is)) {
      return CollectUnsharedFiles(table_, {before_, was}, {after_, is}, options_, is_touched);
    }
    return {Read(before_, was), Read(after_, is)};
  }

  // The data files that came or went and, in `both`, those that stayed but may have other deletes.
  Comparison<DataFilePtr> FindCandidates(const Files& changed_deletes) const {
    const auto manifests = CompareManifests(before_, after_, ManifestContent::kData);
    const DeleteIndex changed(table_, changed_deletes);
    const FileTest is_touched = [&](const DataFile& file) { return changed.Touches(file); };
    auto [listed_before, listed_after] = ReadBothSides(manifests, is_touched);
    CheckNotOverwritten(listed_before, listed_after);
    Comparison<DataFilePtr> entries =
        Compare(std::move(listed_before), std::move(listed_after), EntryKey);
    // A file that was removed and added again has the same rows, and has escaped its old deletes.
    Comparison<DataFilePtr> files =
        Compare(std::move(entries.only_before), std::move(entries.only_after), RowsKey);

    for (const auto& pair : entries.both) {
      if (is_touched(*pair.second)) files.both.push_back(pair);
    }
    Manifests touched;
    for (const auto& [was, is] : manifests.both) {
      const auto may_apply = [&](const DataFilePtr& file) {
        return MayApplyTo(table_, *file, *is);
      };
      if (std::ranges::any_of(changed_deletes, may_apply)) touched.push_back(is);
    }
    for (const auto& file : CollectLiveFiles(table_, after_, touched, options_, is_touched)) {
      files.both.emplace_back(file, file);
    }
    return files;
  }

  static int64_t OldestSequenceNumber(const Comparison<DataFilePtr>& files) {
    int64_t oldest = std::numeric_limits<int64_t>::max();
    for (const auto& file : files.only_before) oldest = std::min(oldest, file->sequence_number);
    for (const auto& file : files.only_after) oldest = std::min(oldest, file->sequence_number);
    for (const auto& [was, is] : files.both) {
      oldest = std::min({oldest, was->sequence_number, is->sequence_number});
    }
    return oldest;
  }

  static std::vector<FileChange> Changes(const Comparison<DataFilePtr>& files,
                                         const DeleteIndex& before, const DeleteIndex& after) {
    std::vector<FileChange> changes;
    changes.reserve(files.only_before.size() + files.only_after.size() + files.both.size());
    for (const auto& file : files.only_before) changes.push_back({file, before.For(*file), {}});
    for (const auto& file : files.only_after) changes.push_back({file, {}, after.For(*file)});
    for (const auto& [was, is] : files.both) {
      FileChange change{is, before.For(*was), after.For(*is)};
      if (!std::ranges::equal(*change.before, *change.after, {}, &DataFile::Identity,
                              &DataFile::Identity)) {
        changes.push_back(std::move(change));
      }
    }
    for (const FileChange& change : changes) {
      if (change.before) CheckReadable(*change.file, *change.before);
      if (change.after) CheckReadable(*change.file, *change.after);
    }
    return changes;
  }

  const TableMetadata& table_;
  const ManifestSet& before_;
  const ManifestSet& after_;
  ScanOptions options_;
};

}  // namespace

std::vector<FileChange> DiffFiles(const TableMetadata& table, const ManifestSet& before,
                                  const ManifestSet& after, const ScanOptions& options) {
  return Differ(table, before, after, options).Run();
}

}  // namespace freshet::iceberg
