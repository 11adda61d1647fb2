#include "table/upkeep/sweeper.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "base/error.h"
#include "base/fault.h"
#include "base/stop.h"
#include "catalog/builtin_catalog.h"
#include "catalog/store.h"
#include "iceberg/carried_members.h"
#include "iceberg/reachable.h"
#include "iceberg/table_properties.h"
#include "storage/fence.h"
#include "storage/files.h"

namespace freshet::table {
namespace {

// Forgetting a commit only makes its files wait for the pins.
constexpr size_t kMostRemembered = 20'000;

constexpr size_t kFilesPerRequest = 1000;

bool IsGone(const std::weak_ptr<const catalog::Table>& pin) { return pin.expired(); }

// Other engines spell a local location in their own ways.
std::unordered_set<std::string> Canonical(const std::unordered_set<std::string>& files) {
  std::unordered_set<std::string> canonical(files.size());
  for (const std::string& file : files) canonical.insert(storage::Canonical(file));
  return canonical;
}

Effect Remove(std::vector<std::string> files, const SweepOptions& options,
              const std::stop_token& stop) {
  if (options.selects) std::erase_if(files, std::not_fn(options.selects));
  if (files.empty()) return {};
  if (!options.is_dry_run) {
    const size_t together = storage::IsRemote(files.front()) ? kFilesPerRequest : 1;
    for (const auto batch : files | std::views::chunk(together)) {
      ThrowIfStopped(stop);
      FaultPoint("upkeep.sweep", stop);
      storage::CheckFence();
      storage::RemoveFiles(batch);
    }
  }
  return {.detail = Format("{} {} files that no snapshot, reader or writer needs",
                           options.is_dry_run ? "would remove" : "removed", files.size()),
          .files_removed = std::ssize(files)};
}

// A client's commit checks under the table's commit lock that its files are there. So under that
// lock a file of its is either committed already, or will be missed.
Effect RemoveBesideClients(std::vector<std::string> files, Subject& subject,
                           const iceberg::TableMetadata& swept, const SweepOptions& options,
                           const std::stop_token& stop) {
  if (options.has_no_writer || std::ranges::all_of(files, IsOwnFile)) {
    return Remove(std::move(files), options, stop);
  }
  FaultPoint("upkeep.chosen", stop);
  Effect effect;
  const auto remove = [&](const catalog::Table& latest) {
    std::vector<iceberg::Snapshot> since = latest.metadata->snapshots;
    std::erase_if(since, [&](const auto& snapshot) { return swept.FindSnapshot(snapshot.id); });
    auto needed = iceberg::ReachableFiles(*latest.metadata, since, stop);
    needed.insert_range(iceberg::StatisticsFiles(*latest.metadata));
    needed = Canonical(needed);
    std::erase_if(files, [&](const std::string& file) { return needed.contains(file); });
    effect = Remove(std::move(files), options, stop);
    return std::nullopt;
  };
  subject.Alter(remove, stop);
  return effect;
}

}  // namespace

void Sweeper::NoteCommit(const catalog::Table& table) {
  const iceberg::Snapshot* snapshot = table.metadata->CurrentSnapshot();
  Remember({{storage::Canonical(table.metadata_location),
             {.manifest_list = snapshot ? storage::Canonical(snapshot->manifest_list) : ""}}});
}

void Sweeper::Remember(std::vector<Committed> versions) {
  const std::scoped_lock lock(committed_mutex_);
  if (committed_.size() > kMostRemembered) committed_.clear();
  std::ranges::move(versions, std::back_inserter(committed_));
}

// The order of the steps is what makes this safe. Whoever wrote a listed file either is among the
// `writers`, or has committed or given up before `current` is loaded.
Effect Sweeper::Sweep(Subject& subject, const SweepOptions& options, const std::stop_token& stop) {
  const Files abandoned = TakeAbandoned();
  const std::string folder = storage::Canonical(subject.Load()->metadata->location);
  // Before the listing, so that it has all the files of the commits that this sweep forgets.
  std::unique_lock lock(committed_mutex_);
  std::vector<Committed> past = std::exchange(committed_, {});
  lock.unlock();
  std::vector<storage::FileStatus> listed = storage::ListStatuses(folder);
  Pins writers;
  if (!options.has_no_writer) writers.append_range(catalog_.PinnedTables(table_id_));
  FaultPoint("upkeep.listed", stop);
  const bool has_writers = !std::ranges::all_of(writers, IsGone);
  catalog_.store().RequireCertainty();
  const catalog::TablePtr current = subject.Load();

  const Files needed = Canonical(Needed(subject, *current, stop));
  needed_files_ = std::ssize(needed);
  std::erase_if(listed, [&](const auto& file) { return needed.contains(file.location); });

  std::vector<Committed> in_use;
  for (Committed& version : past) {
    Committed& kept = in_use.emplace_back();
    if (needed.contains(version.metadata_file)) kept.metadata_file.swap(version.metadata_file);
    if (needed.contains(version.snapshot.manifest_list)) std::swap(kept.snapshot, version.snapshot);
    if (kept.metadata_file.empty() && kept.snapshot.manifest_list.empty()) in_use.pop_back();
  }
  Remember(std::move(in_use));

  const bool has_clients = !options.has_no_writer &&
                           !std::ranges::all_of(listed, IsOwnFile, &storage::FileStatus::location);
  const Files expired =
      has_writers || has_clients ? Canonical(FilesOf(past, *current->metadata, stop)) : Files();
  if (!options.has_no_writer) client_files_.Spare(listed, expired, options.waits_for);
  std::vector<std::string> files;
  files.reserve(listed.size());
  for (storage::FileStatus& file : listed) files.push_back(std::move(file.location));
  SpareForOthers(files, storage::Canonical(iceberg::DataFolder(*current->metadata)), options);
  if (has_writers) {
    Files unknown;
    std::erase_if(files, [&](const std::string& file) {
      return !expired.contains(file) && !abandoned.contains(file) && unknown.insert(file).second;
    });
    Suspect(std::move(unknown), std::move(writers));
  }
  return RemoveBesideClients(std::move(files), subject, *current->metadata, options, stop);
}

Sweeper::Files Sweeper::TakeAbandoned() {
  Files abandoned;
  for (Suspects& suspects : suspects_) {
    if (std::ranges::all_of(suspects.pins, IsGone))
      abandoned.merge(std::exchange(suspects.files, {}));
  }
  std::erase_if(suspects_, [](const Suspects& suspects) { return suspects.files.empty(); });
  return abandoned;
}

void Sweeper::SpareForOthers(std::vector<std::string>& files, const std::string& folder,
                             const SweepOptions& options) {
  const auto earlier = std::exchange(spared_until_, {});
  last_grace_end_ = Clock::time_point::max();
  if (!options.grace) return;
  const Clock::time_point now = Clock::now();
  Clock::time_point last_end = now;
  std::erase_if(files, [&](const std::string& file) {
    if (!file.starts_with(folder)) return false;
    const auto known = earlier.find(file);
    const Clock::time_point end = known == earlier.end() ? now + *options.grace : known->second;
    spared_until_[file] = end;
    last_end = std::max(last_end, end);
    return end > now;
  });
  if (last_end > now) last_grace_end_ = last_end;
}

// A file keeps the pins of when it was first seen, or a busy table would never lose it.
void Sweeper::Suspect(Files files, Pins pins) {
  for (Suspects& older : suspects_) {
    std::erase_if(older.files, [&](const std::string& file) { return files.erase(file) == 0; });
  }
  suspects_.push_back({std::move(files), std::move(pins)});
  std::erase_if(suspects_, [](const Suspects& suspects) { return suspects.files.empty(); });
}

// Whoever loads the table from now on gets `current` or a later version.
Sweeper::Files Sweeper::Needed(Subject& subject, const catalog::Table& current,
                               const std::stop_token& stop) {
  Files needed = subject.OtherFiles(current);
  for (const auto& entry : current.metadata->metadata_log) needed.insert(entry.file);
  std::map<std::string, iceberg::Snapshot> by_list;
  std::shared_ptr<const iceberg::TableMetadata> newest = current.metadata;
  old_readers_.clear();
  // These include `current`. Time travel may be reading any snapshot of any of them.
  for (const catalog::TablePtr& held : catalog_.PinnedTables(table_id_)) {
    needed.insert(held->metadata_location);
    needed.insert_range(iceberg::StatisticsFiles(*held->metadata));
    for (const iceberg::Snapshot& snapshot : held->metadata->snapshots) {
      by_list.try_emplace(snapshot.manifest_list, snapshot);
    }
    if (held->metadata_location != current.metadata_location) {
      old_readers_.push_back(held);
      needed.merge(subject.OtherFiles(*held));
    }
    if (held->metadata->specs.size() > newest->specs.size()) newest = held->metadata;
  }
  std::vector<iceberg::Snapshot> snapshots;
  snapshots.reserve(by_list.size());
  for (auto& [list, snapshot] : by_list) snapshots.push_back(std::move(snapshot));
  needed.merge(iceberg::ReachableFiles(*newest, snapshots, stop));
  Ensure(needed.contains(current.metadata_location), "a sweep pins the version that it keeps");
  return needed;
}

Sweeper::Files Sweeper::FilesOf(const std::vector<Committed>& versions,
                                const iceberg::TableMetadata& table, const std::stop_token& stop) {
  Files files;
  std::vector<iceberg::Snapshot> snapshots;
  for (const Committed& version : versions) {
    if (!version.metadata_file.empty()) files.insert(version.metadata_file);
    const std::string& list = version.snapshot.manifest_list;
    if (!list.empty() && files.insert(list).second) snapshots.push_back(version.snapshot);
  }
  // An earlier sweep may have removed a manifest that one of these shared with an older commit.
  files.merge(iceberg::RemainingFiles(table, snapshots, stop));
  return files;
}

bool Sweeper::HasNews() const {
  const auto is_abandoned = [](const Suspects& suspects) {
    return std::ranges::all_of(suspects.pins, IsGone);
  };
  return Clock::now() >= last_grace_end_ || std::ranges::any_of(old_readers_, IsGone) ||
         std::ranges::any_of(suspects_, is_abandoned);
}

int64_t Sweeper::suspect_files() const {
  int64_t count = client_files_.spared();
  for (const Suspects& suspects : suspects_) count += std::ssize(suspects.files);
  return count;
}

}  // namespace freshet::table
