#include "iceberg/snapshot_builder.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/error.h"
#include "base/random.h"
#include "iceberg/manifest_merging.h"
#include "iceberg/manifest_reader.h"
#include "iceberg/manifest_writer.h"
#include "iceberg/pruning.h"
#include "iceberg/summary.h"
#include "iceberg/table_properties.h"
#include "storage/files.h"

namespace freshet::iceberg {
namespace {

enum class Merging { kNone, kWhenDue, kAll };

// Only files that agree in spec and content can share a manifest.
using GroupKey = std::pair<ManifestContent, int>;

struct Group {
  std::vector<ManifestFile> manifests;
  std::vector<const DataFile*> added;
  std::map<std::string, const DataFile*> losing_partitions;  // One removed file for each.
};

GroupKey GroupOf(const DataFile& file) {
  return {file.content == FileContent::kData ? ManifestContent::kData : ManifestContent::kDeletes,
          file.spec_id};
}

std::map<GroupKey, Group> LiveGroups(const TableMetadata& table) {
  std::map<GroupKey, Group> groups;
  for (ManifestFile& manifest : LoadManifests(table, table.CurrentSnapshot()).manifests) {
    if (manifest.LiveFiles() == 0) continue;
    groups[{manifest.content, manifest.spec_id}].manifests.push_back(std::move(manifest));
  }
  return groups;
}

void CheckVersionAllows(const DataFile& file, int format_version) {
  if (file.content == FileContent::kData) return;
  const bool is_allowed = file.content == FileContent::kEqualityDeletes
                              ? format_version >= 2
                              : format_version == (file.IsDeletionVector() ? 3 : 2);
  if (is_allowed) return;
  Fail(ErrorKind::kUnsupported, "A table of Iceberg format version {} cannot be given {}",
       format_version, file.IsDeletionVector() ? "deletion vectors" : "delete files");
}

class Builder {
 public:
  Builder(const TableMetadata& base, const SnapshotChange& change, Merging merging,
          std::vector<std::string>& written)
      : base_(base), change_(change), merging_(merging), written_(written) {
    snapshot_.id = change.snapshot_id ? *change.snapshot_id : NewSnapshotId();
    Ensure(base.FindSnapshot(snapshot_.id) == nullptr, "a new snapshot has a new id");
    snapshot_.parent_id = base.current_snapshot_id;
    snapshot_.sequence_number = base.format_version == 1 ? 0 : base.last_sequence_number + 1;
    snapshot_.schema_id = base.current_schema_id;
  }

  Snapshot Build() {
    std::map<GroupKey, Group> groups = LiveGroups(base_);
    for (const DataFile& file : change_.added) {
      CheckVersionAllows(file, base_.format_version);
      groups[GroupOf(file)].added.push_back(&file);
    }
    for (const DataFile& file : change_.removed) {
      groups[GroupOf(file)].losing_partitions[PartitionKey(file.partition)] = &file;
      was_removed_[file.Identity()] = false;
    }
    for (auto& [key, group] : groups) BuildGroup(key, group);
    for (const auto& [file, was_removed] : was_removed_) {
      if (!was_removed)
        Fail(ErrorKind::kConflict, "The file {} is no longer in its table", file.first);
    }
    if (base_.format_version >= 3) AssignRowIds();

    snapshot_.summary = summary_.Build(base_.CurrentSnapshot(), manifests_);
    snapshot_.summary.insert(change_.summary.begin(), change_.summary.end());
    snapshot_.summary["operation"] = change_.operation;
    snapshot_.manifest_list = NewFile(Format("snap-{}-{}.avro", snapshot_.id, commit_name_));
    WriteManifestList(snapshot_, manifests_, base_.format_version);
    return std::move(snapshot_);
  }

 private:
  void BuildGroup(const GroupKey& key, Group& group) {
    if (!group.added.empty()) {
      ManifestWriter writer(base_, snapshot_, key.second, key.first);
      for (const DataFile* file : group.added) {
        writer.Add(*file);
        summary_.Added(*file);
      }
      Finish(writer);
    }
    std::vector<ManifestFile> rewritten;
    if (merging_ != Merging::kNone && CanWriteSpec(base_, key.second)) {
      rewritten = merging_ == Merging::kAll ? TakeSmallManifests(group.manifests)
                                            : TakeDueManifests(group.manifests);
    }
    for (ManifestFile& manifest : group.manifests) {
      const bool changes = !manifest.HasCounts() || LosesFiles(manifest, group);
      (changes ? rewritten : manifests_).push_back(std::move(manifest));
    }
    for (const std::span<const ManifestFile> run : MergeRuns(rewritten)) Rewrite(run);
  }

  bool LosesFiles(const ManifestFile& manifest, const Group& group) const {
    const bool may_lose = std::ranges::any_of(group.losing_partitions, [&](const auto& partition) {
      return MayHoldPartitionOf(base_, manifest, *partition.second);
    });
    if (!may_lose) return false;
    bool loses = false;
    ReadLiveEntries(base_, manifest, manifest.path, std::vector<int>(), [&](ManifestEntry& entry) {
      loses |= was_removed_.contains(entry.file.Identity());
    });
    return loses;
  }

  void Rewrite(std::span<const ManifestFile> manifests) {
    ManifestWriter writer(base_, snapshot_, manifests.front().spec_id, manifests.front().content);
    for (const ManifestFile& manifest : manifests) {
      ReadLiveEntries(base_, manifest, manifest.path, std::nullopt, [&](ManifestEntry& entry) {
        const auto removal = was_removed_.find(entry.file.Identity());
        if (removal == was_removed_.end()) {
          writer.Keep(entry);
        } else {
          removal->second = true;
          writer.Remove(entry);
          summary_.Removed(entry.file);
        }
      });
    }
    Finish(writer);
  }

  // Kept files count too: after an upgrade they have no ids yet, and the list cannot tell.
  void AssignRowIds() {
    int64_t next = base_.next_row_id;
    for (ManifestFile& manifest : manifests_) {
      if (manifest.content != ManifestContent::kData || manifest.first_row_id) continue;
      manifest.first_row_id = next;
      next += *manifest.added_rows + *manifest.existing_rows;
    }
    snapshot_.first_row_id = base_.next_row_id;
    snapshot_.added_rows = next - base_.next_row_id;
  }

  void Finish(ManifestWriter& writer) {
    manifests_.push_back(
        writer.Finish(NewFile(Format("{}-m{}.avro", commit_name_, written_.size()))));
  }

  std::string NewFile(const std::string& name) {
    return written_.emplace_back(storage::Child(MetadataFolder(base_), name));
  }

  const TableMetadata& base_;
  const SnapshotChange& change_;
  const Merging merging_;
  std::vector<std::string>& written_;
  const std::string commit_name_ = RandomUuid();
  Snapshot snapshot_;
  std::map<std::pair<std::string_view, int64_t>, bool> was_removed_;  // By Identity.
  std::vector<ManifestFile> manifests_;
  SummaryBuilder summary_;
};

BuiltSnapshot Build(const TableMetadata& base, const SnapshotChange& change, Merging merging) {
  BuiltSnapshot built{.table = NextVersion(base)};
  TableMetadata& table = built.table;
  try {
    table.snapshots.push_back(Builder(base, change, merging, built.written).Build());
  } catch (...) {
    storage::TryRemoveFiles(built.written);
    throw;
  }
  Snapshot& snapshot = table.snapshots.back();
  snapshot.timestamp_ms = table.last_updated_ms;
  table.last_sequence_number = snapshot.sequence_number;
  table.next_row_id += snapshot.added_rows.value_or(0);
  table.current_snapshot_id = snapshot.id;
  table.refs["main"].snapshot_id = snapshot.id;
  table.snapshot_log.push_back({snapshot.timestamp_ms, snapshot.id});
  for (const auto& [key, value] : change.properties) table.properties[key] = value;
  return built;
}

}  // namespace

int64_t NewSnapshotId() { return static_cast<int64_t>(RandomBits() >> 1 | 1); }

BuiltSnapshot BuildSnapshot(const TableMetadata& base, const SnapshotChange& change) {
  const bool merges = Flag(base, "commit.manifest-merge.enabled", true);
  return Build(base, change, merges ? Merging::kWhenDue : Merging::kNone);
}

std::optional<BuiltSnapshot> MergeManifests(const TableMetadata& base) {
  for (auto& [key, group] : LiveGroups(base)) {
    const std::vector<ManifestFile> small = TakeSmallManifests(group.manifests);
    if (CanWriteSpec(base, key.second) && MergeRuns(small).size() < small.size()) {
      return Build(base, {.operation = "replace"}, Merging::kAll);
    }
  }
  return std::nullopt;
}

}  // namespace freshet::iceberg
