#include "scan/change_feed.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <tuple>
#include <unordered_set>
#include <utility>

#include "base/error.h"
#include "iceberg/history.h"
#include "storage/input_file.h"

namespace freshet::scan {
namespace {

using iceberg::FileChange;
using iceberg::ManifestSet;
using iceberg::Snapshot;

using DeleteSide = SharedOptional<iceberg::DeleteFiles>;

constexpr size_t kLocationsAtOnce = 4096;

bool HasDeletes(const DeleteSide& side) { return !side.OrEmpty().empty(); }

bool AreSame(const DeleteSide& a, const DeleteSide& b) {
  if (!a || !b) return !a && !b;
  return std::ranges::equal(*a, *b, {}, &iceberg::DataFile::Identity, &iceberg::DataFile::Identity);
}

// Joins the changes of one file where one starts as the last ended. So a file that came before a
// skipped compaction and went after it is never read.
std::vector<FileChange> Chained(std::vector<FileChange> changes) {
  // Of two such changes, one at least has old rows. The paths stay in `changes` to the end.
  std::unordered_set<std::string_view> with_old_rows;
  for (const FileChange& change : changes) {
    if (change.before) with_old_rows.insert(change.file->path);
  }
  std::map<std::tuple<std::string_view, int, std::string>, FileChange*> latest;
  for (FileChange& change : changes) {
    const iceberg::DataFile& file = *change.file;
    if (!with_old_rows.contains(file.path)) continue;
    FileChange*& last = latest[{file.path, file.spec_id, iceberg::PartitionKey(file.partition)}];
    if (last && AreSame(last->after, change.before)) {
      last->after = std::exchange(change.after, change.before);
    } else {
      last = &change;
    }
  }
  std::erase_if(changes, [](const auto& change) { return AreSame(change.before, change.after); });
  return changes;
}

// Sums the differences between states, around the compactions that it skips.
class Feed {
 public:
  Feed(const iceberg::TableMetadata& table, const FeedOptions& options)
      : table_(table), options_(options) {}

  FileFeed Direct(const ManifestSet& before, const Snapshot* to) {
    Add(before, iceberg::LoadManifests(table_, to), /*may_skip_rewrites=*/false);
    return std::move(feed_);
  }

  // REQUIRES: `state` is the parent of the history's first snapshot.
  FileFeed Along(ManifestSet state, const std::vector<const Snapshot*>& history) {
    for (const Snapshot* snapshot : history) {
      const bool is_compaction = iceberg::IsTrustedCompaction(table_, *snapshot);
      // Record counts can only tell a compaction that is taken alone.
      if (!is_compaction && !options_.append_only && snapshot != history.back()) continue;
      ManifestSet next = iceberg::LoadManifests(table_, snapshot);
      if (is_compaction) {
        Add(state, iceberg::LoadManifests(table_, iceberg::ParentOf(table_, *snapshot)),
            /*may_skip_rewrites=*/false);
        ++feed_.skipped_compactions;
      } else {
        Add(state, next, options_.append_only);
      }
      state = std::move(next);
    }
    return std::move(feed_);
  }

  // Each compaction has the rows of its parent, so this is right whatever lies between them.
  FileFeed Around(ManifestSet state, const std::vector<const Snapshot*>& compactions,
                  const Snapshot* to) {
    for (const Snapshot* compaction : compactions) {
      Add(state, iceberg::LoadManifests(table_, iceberg::ParentOf(table_, *compaction)),
          /*may_skip_rewrites=*/false);
      state = iceberg::LoadManifests(table_, compaction);
      ++feed_.skipped_compactions;
    }
    Add(state, iceberg::LoadManifests(table_, to), /*may_skip_rewrites=*/false);
    feed_.changes = Chained(std::move(feed_.changes));
    return std::move(feed_);
  }

 private:
  using Partition = std::pair<int, std::string>;

  static Partition PartitionOf(const FileChange& change) {
    return {change.file->spec_id, iceberg::PartitionKey(change.file->partition)};
  }

  // Equal counts prove a rewrite only within one commit: a rollback and an append can match too.
  void Add(const ManifestSet& before, const ManifestSet& after, bool may_skip_rewrites) {
    std::vector<FileChange> changes = iceberg::DiffFiles(table_, before, after, options_.scan);
    const auto removes = [](const FileChange& change) { return !change.after; };
    if (may_skip_rewrites && std::ranges::any_of(changes, removes)) {
      // Counted without the filter, which treats the files before and after differently.
      std::map<Partition, int64_t> growth;
      bool has_deletes = false;
      for (const FileChange& change : iceberg::DiffFiles(
               table_, before, after, {.stop = options_.scan.stop, .is_brief = true})) {
        has_deletes |= HasDeletes(change.before) || HasDeletes(change.after);
        growth[PartitionOf(change)] +=
            change.file->record_count * (change.after.has_value() - change.before.has_value());
      }
      const auto is_rewrite = [&](const FileChange& change) {
        return growth[PartitionOf(change)] == 0;
      };
      if (!has_deletes && std::erase_if(changes, is_rewrite) > 0) ++feed_.skipped_compactions;
    }
    if (feed_.changes.empty()) feed_.changes.swap(changes);
    std::ranges::move(changes, std::back_inserter(feed_.changes));
  }

  const iceberg::TableMetadata& table_;
  const FeedOptions& options_;
  FileFeed feed_;
};

// Paimon gives a snapshot's id to another after a rollback.
bool IsIdReused(const iceberg::TableMetadata& table, const ManifestSet& state, int64_t id) {
  const Snapshot* snapshot = table.FindSnapshot(id);
  return snapshot &&
         !std::ranges::equal(iceberg::LoadManifests(table, snapshot).manifests, state.manifests, {},
                             &iceberg::ManifestFile::path, &iceberg::ManifestFile::path);
}

int64_t SequenceNumberOf(const iceberg::TableMetadata& table, const ManifestSet& state,
                         int64_t id) {
  if (const Snapshot* snapshot = table.FindSnapshot(id)) return snapshot->sequence_number;
  int64_t newest = 0;
  for (const iceberg::ManifestFile& manifest : state.manifests) {
    newest = std::max(newest, manifest.sequence_number);
  }
  return newest;
}

// Nothing if the history offers no saving.
std::optional<FileFeed> SkipCompactions(const iceberg::TableMetadata& table,
                                        const ManifestSet& before, int64_t from, const Snapshot& to,
                                        const FeedOptions& options) {
  const auto history = iceberg::SnapshotsBetween(table, from, to.id);
  if (!history) {
    const std::vector<const Snapshot*> compactions = iceberg::OwnCompactionsBetween(
        table, SequenceNumberOf(table, before, from), to.sequence_number);
    if (compactions.empty()) return std::nullopt;
    return Feed(table, options).Around(before, compactions, &to);
  }
  const auto may_be_skipped = [&](const Snapshot* snapshot) {
    return options.append_only || iceberg::IsTrustedCompaction(table, *snapshot);
  };
  if (std::ranges::none_of(*history, may_be_skipped) || IsIdReused(table, before, from)) {
    return std::nullopt;
  }
  return Feed(table, options).Along(before, *history);
}

}  // namespace

std::set<std::string> MissingFiles(const iceberg::TableMetadata& table,
                                   std::span<const FileChange> changes) {
  std::set<std::string> locations, missing;
  for (const FileChange& change : changes) {
    if (locations.size() >= kLocationsAtOnce)
      missing.merge(storage::MissingFiles(std::exchange(locations, {})));
    locations.insert(table.Locate(change.file->path));
    for (const auto* side : {&change.before, &change.after}) {
      if (!*side) continue;
      for (const iceberg::DataFilePtr& file : **side) locations.insert(table.Locate(file->path));
    }
  }
  missing.merge(storage::MissingFiles(locations));
  return missing;
}

FileFeed ChangedFiles(const iceberg::TableMetadata& table, const ManifestSet& before,
                      std::optional<int64_t> from, const Snapshot* to, const FeedOptions& options) {
  try {
    auto feed = from && to ? SkipCompactions(table, before, *from, *to, options) : std::nullopt;
    if (feed && MissingFiles(table, feed->changes).empty()) return std::move(*feed);
  } catch (const Error& error) {
    // History only saves work, and may be expiring at this moment. The two ends are enough.
    if (error.kind() != ErrorKind::kMissingFile) throw;
  }
  return Feed(table, options).Direct(before, to);
}

}  // namespace freshet::scan
