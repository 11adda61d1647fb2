#include "iceberg/snapshot_builder.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "base/error.h"
#include "base/log.h"
#include "base/random.h"
#include "iceberg/manifest_reader.h"
#include "iceberg/manifest_writer.h"
#include "iceberg/pruning.h"
#include "iceberg/summary.h"
#include "storage/files.h"

namespace freshet::iceberg {
namespace {

// Once a group has this many small manifests, the smaller half of them is merged. Merging only
// those keeps a commit from rewriting the whole table's entries.
constexpr size_t kMostSmallManifests = 30;
constexpr int64_t kSmallManifestBytes = int64_t{4} << 20;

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

class Builder {
 public:
  Builder(const TableMetadata& base, const SnapshotChange& change,
          std::vector<std::string>& written)
      : base_(base), change_(change), written_(written) {
    snapshot_.id = change.snapshot_id ? *change.snapshot_id : NewSnapshotId();
    Ensure(base.FindSnapshot(snapshot_.id) == nullptr, "a new snapshot has a new id");
    snapshot_.parent_id = base.current_snapshot_id;
    snapshot_.sequence_number = base.last_sequence_number + 1;
    snapshot_.schema_id = base.current_schema_id;
  }

  Snapshot Build() {
    std::map<GroupKey, Group> groups;
    for (ManifestFile& manifest : LoadManifests(base_, base_.CurrentSnapshot()).manifests) {
      if (manifest.LiveFiles() == 0) continue;
      groups[{manifest.content, manifest.spec_id}].manifests.push_back(std::move(manifest));
    }
    for (const DataFile& file : change_.added) groups[GroupOf(file)].added.push_back(&file);
    for (const DataFile& file : change_.removed) {
      groups[GroupOf(file)].losing_partitions[PartitionKey(file.partition)] = &file;
      was_removed_[file.path] = false;
    }
    for (auto& [key, group] : groups) BuildGroup(key, group);
    for (const auto& [path, was_removed] : was_removed_) {
      if (!was_removed) Fail(ErrorKind::kConflict, "The file {} is no longer in its table", path);
    }

    snapshot_.summary = summary_.Build(base_.CurrentSnapshot(), manifests_);
    snapshot_.summary.insert(change_.summary.begin(), change_.summary.end());
    snapshot_.summary["operation"] = change_.operation;
    snapshot_.manifest_list = NewFile(Format("snap-{}-{}.avro", snapshot_.id, commit_name_));
    WriteManifestList(snapshot_.manifest_list, manifests_, &snapshot_);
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
    std::ranges::stable_sort(group.manifests, {}, &ManifestFile::length);
    const auto small = static_cast<size_t>(std::ranges::count_if(
        group.manifests, [](const ManifestFile& old) { return old.length < kSmallManifestBytes; }));
    std::span<const ManifestFile> rest = group.manifests;
    if (small >= kMostSmallManifests) {
      const size_t merged = small - kMostSmallManifests / 2;
      Merge(rest.first(merged));
      rest = rest.subspan(merged);
    }
    for (const ManifestFile& manifest : rest) {
      if (!manifest.HasCounts() || LosesFiles(manifest, group)) {
        Rewrite({&manifest, 1});
      } else {
        manifests_.push_back(manifest);
      }
    }
  }

  bool LosesFiles(const ManifestFile& manifest, const Group& group) const {
    const bool may_lose = std::ranges::any_of(group.losing_partitions, [&](const auto& partition) {
      return MayHoldPartitionOf(base_, manifest, *partition.second);
    });
    if (!may_lose) return false;
    bool loses = false;
    ReadLiveEntries(base_, manifest, manifest.path, std::vector<int>(),
                    [&](ManifestEntry& entry) { loses |= was_removed_.contains(entry.file.path); });
    return loses;
  }

  // Joins them into manifests that are just large enough to be left alone from now on.
  void Merge(std::span<const ManifestFile> manifests) {
    while (!manifests.empty()) {
      size_t count = 0;
      for (int64_t bytes = 0; count < manifests.size() && bytes < 2 * kSmallManifestBytes;) {
        bytes += manifests[count++].length;
      }
      Rewrite(manifests.first(count));
      manifests = manifests.subspan(count);
    }
  }

  void Rewrite(std::span<const ManifestFile> manifests) {
    ManifestWriter writer(base_, snapshot_, manifests.front().spec_id, manifests.front().content);
    for (const ManifestFile& manifest : manifests) {
      ReadLiveEntries(base_, manifest, manifest.path, std::nullopt, [&](ManifestEntry& entry) {
        const auto removal = was_removed_.find(entry.file.path);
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

  void Finish(ManifestWriter& writer) {
    manifests_.push_back(
        writer.Finish(NewFile(Format("{}-m{}.avro", commit_name_, written_.size()))));
  }

  std::string NewFile(const std::string& name) {
    return written_.emplace_back(storage::Child(base_.location, "metadata/" + name));
  }

  const TableMetadata& base_;
  const SnapshotChange& change_;
  std::vector<std::string>& written_;
  const std::string commit_name_ = RandomUuid();
  Snapshot snapshot_;
  std::unordered_map<std::string_view, bool> was_removed_;  // For each path to remove.
  std::vector<ManifestFile> manifests_;
  SummaryBuilder summary_;
};

void Discard(const std::vector<std::string>& files) {
  for (const std::string& file : files) {
    try {
      storage::Remove(file);
    } catch (const Error& error) {
      Log(LogLevel::kWarning, error.what());
    }
  }
}

}  // namespace

int64_t NewSnapshotId() { return static_cast<int64_t>(RandomBits() >> 1 | 1); }

BuiltSnapshot BuildSnapshot(const TableMetadata& base, const SnapshotChange& change) {
  if (base.format_version != 2) {
    Fail(ErrorKind::kUnsupported, "Writing to Iceberg format version {} is not supported",
         base.format_version);
  }
  BuiltSnapshot built{.table = NextVersion(base)};
  TableMetadata& table = built.table;
  try {
    table.snapshots.push_back(Builder(base, change, built.written).Build());
  } catch (...) {
    Discard(built.written);
    throw;
  }
  Snapshot& snapshot = table.snapshots.back();
  snapshot.timestamp_ms = table.last_updated_ms;
  table.last_sequence_number = snapshot.sequence_number;
  table.current_snapshot_id = snapshot.id;
  table.refs["main"].snapshot_id = snapshot.id;
  table.snapshot_log.push_back({snapshot.timestamp_ms, snapshot.id});
  for (const auto& [key, value] : change.properties) table.properties[key] = value;
  return built;
}

}  // namespace freshet::iceberg
