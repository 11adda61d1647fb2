#include "table/upkeep/compaction_plan.h"

#include <algorithm>
#include <set>
#include <span>

#include "iceberg/pruning.h"
#include "scan/stamps.h"

namespace freshet::table {
namespace {

using Goal = CompactionPolicy::Goal;
using iceberg::DataFile;
using iceberg::DataFilePtr;
using iceberg::DeleteFiles;
using iceberg::ScanTask;

// What rewriting a row costs at least, however well it compresses.
constexpr int64_t kBytesPerRow = 32;

// A merge makes a file at least this many times its largest input, which bounds how often a row is
// merged. Little is gained by waiting where no more files come, or where all of them are tiny.
constexpr double kGrowth = 3;
constexpr double kQuietGrowth = 1.25;
constexpr size_t kFewestQuietFiles = 3;
constexpr int64_t kTinyBytes = 256 << 10;

// Once this share of a partition is deleted, the files that have lost at least as much are
// rewritten, the worst first. So a scan reads at most a fifth more than the live rows, and where
// changes fall at random, about three rows are copied for each that was deleted.
constexpr double kDeletedShare = 1.0 / 6;

constexpr size_t kMostFilesPerMerge = 512;
constexpr size_t kPartitionsPerPortion = 16;

struct Partition {
  std::vector<ScanTask> data;  // Oldest first.
  DeleteFiles deletes;
  DeleteFiles unused;   // Those of them that apply to no data file.
  DeleteFiles movable;  // The position deletes and vectors that apply to its own data files alone.
};
using PartitionId = std::pair<int, std::string>;

PartitionId IdOf(const DataFile& file) {
  return {file.spec_id, iceberg::PartitionKey(file.partition)};
}

std::map<PartitionId, Partition> ListPartitions(const iceberg::TableMetadata& table,
                                                const iceberg::ScanOptions& options) {
  const iceberg::ManifestSet state = iceberg::LoadManifests(table, table.CurrentSnapshot());
  std::vector<ScanTask> tasks = iceberg::PlanScan(table, state, options);
  std::ranges::stable_sort(tasks, {}, [](const auto& task) { return task.file->sequence_number; });
  std::map<std::pair<std::string_view, int64_t>, std::set<const Partition*>> users;
  std::map<PartitionId, Partition> partitions;
  for (ScanTask& task : tasks) {
    Partition& partition = partitions[IdOf(*task.file)];
    for (const DataFilePtr& file : task.deletes) users[file->Identity()].insert(&partition);
    partition.data.push_back(std::move(task));
  }
  for (const DataFilePtr& file : iceberg::LiveDeleteFiles(table, state, options)) {
    Partition& partition = partitions[IdOf(*file)];
    partition.deletes.push_back(file);
    const auto used = users.find(file->Identity());
    if (used == users.end()) {
      partition.unused.push_back(file);
    } else if (file->content == iceberg::FileContent::kPositionDeletes &&
               used->second.size() == 1 && used->second.contains(&partition)) {
      partition.movable.push_back(file);
    }
  }
  return partitions;
}

int64_t CommitBytes(const CompactionPolicy& policy) {
  return std::min(policy.portion_bytes, INT64_MAX / policy.shares) * policy.shares;
}

class PartitionPlanner {
 public:
  PartitionPlanner(const iceberg::TableMetadata& table, const CompactionPolicy& policy,
                   const Partition& files)
      : table_(table), policy_(policy), files_(files) {
    const DataFile& any = files.data.empty() ? *files.deletes.front() : *files.data.back().file;
    plan_ = {.spec_id = any.spec_id, .partition = any.partition};
    is_quiet_ = any.sequence_number <= policy.quiet_since &&
                std::ranges::all_of(files.deletes, [&](const DataFilePtr& file) {
                  return file->sequence_number <= policy.quiet_since;
                });
    for (const ScanTask& task : files.data) {
      if (IsEligible(*task.file)) data_.push_back(task.file);
    }
    for (const DataFilePtr& file : files.movable) {
      if (!file->IsDeletionVector() && IsEligible(*file)) positions_.push_back(file);
    }
  }

  // It has no reason if there is nothing to do.
  PartitionCompaction Plan(const DeleteCounter& count_deletes) {
    if (policy_.is_exempt && policy_.is_exempt(plan_.partition)) return {};
    if (policy_.goal == Goal::kTiered) {
      Purge(count_deletes);
      if (chosen_.empty()) Choose(Tier(data_), "small files");
      Choose(Tier(positions_), "many delete files");
    } else {
      ChooseAsAsked();
    }
    for (const DataFilePtr& file : files_.unused) {
      if (IsEligible(*file)) Choose({file}, "deletes of rows that are gone");
    }
    if (!chosen_.empty()) Complete();
    CutIntoRuns();
    return std::move(plan_);
  }

  int64_t bytes() const { return bytes_; }

 private:
  using Files = std::vector<DataFilePtr>;

  bool IsEligible(const DataFile& file) const {
    return file.sequence_number <= policy_.last_sequence &&
           iceberg::MayMatch(table_, file, policy_.filter);
  }

  int64_t Size(const DataFilePtr& file) const {
    const int64_t bytes = file->IsDeletionVector() ? file->content_size : file->size_bytes;
    return std::max(bytes, policy_.goal == Goal::kTiered ? file->record_count * kBytesPerRow : 0);
  }

  // Takes as many of the files as fit in a portion.
  void Choose(const Files& files, const char* reason) {
    int64_t bytes = 0;
    for (size_t i = 0; i < std::min(files.size(), kMostFilesPerMerge * policy_.shares); ++i) {
      if (i > 0 && bytes + Size(files[i]) > CommitBytes(policy_)) break;
      bytes += Size(files[i]);
      chosen_.insert(files[i]->Identity());
      if (plan_.reason.empty()) plan_.reason = reason;
    }
    bytes_ += bytes;
  }

  // The most of the smallest files that are worth merging.
  Files Tier(Files files) const {
    const int64_t small =
        is_quiet_ ? policy_.small_bytes : std::min(policy_.small_bytes, policy_.busy_small_bytes);
    std::erase_if(files, [&](const auto& file) { return Size(file) >= small; });
    std::ranges::stable_sort(files, {}, [&](const DataFilePtr& file) { return Size(file); });
    const size_t fewest = is_quiet_ ? kFewestQuietFiles : policy_.fewest_files;
    size_t best = 0;
    int64_t sum = 0;
    for (size_t count = 1; count <= files.size(); ++count) {
      const int64_t largest = Size(files[count - 1]);
      sum += largest;
      const double growth = static_cast<double>(sum) / static_cast<double>(largest);
      const bool pays = is_quiet_ ? growth >= kQuietGrowth || sum <= kTinyBytes : growth >= kGrowth;
      if (count >= fewest && pays) best = count;
    }
    files.resize(best);
    return files;
  }

  bool IsMuchDeleted() const {
    double rows = 0, bytes = 0, deleted = 0;
    for (const ScanTask& task : files_.data) {
      rows += static_cast<double>(task.file->record_count);
      bytes += static_cast<double>(Size(task.file));
    }
    for (const auto& file : files_.movable) deleted += static_cast<double>(file->record_count);
    return deleted > rows * kDeletedShare && (is_quiet_ || deleted * bytes > rows * kTinyBytes);
  }

  void Purge(const DeleteCounter& count_deletes) {
    if (!IsMuchDeleted()) return;
    std::map<std::string, int64_t> deleted;
    if (!positions_.empty()) deleted = count_deletes(positions_);
    for (const DataFilePtr& file : files_.movable) {
      if (file->IsDeletionVector()) deleted[file->referenced_data_file] = file->record_count;
    }
    const auto share = [&](const DataFilePtr& file) {
      return static_cast<double>(deleted[file->path]) /
             static_cast<double>(std::max<int64_t>(file->record_count, 1));
    };
    Files worn = data_;
    std::erase_if(worn, [&](const DataFilePtr& file) { return share(file) < kDeletedShare; });
    std::ranges::stable_sort(worn, std::greater(), share);
    Choose(worn, "deleted rows");
    if (worn.empty()) Choose(positions_, "deletes of rows that are gone");
  }

  void ChooseAsAsked() {
    const bool takes_all = policy_.goal == Goal::kAllFiles || policy_.goal == Goal::kAllDeleteFiles;
    if (policy_.goal == Goal::kDeleteFiles || policy_.goal == Goal::kAllDeleteFiles) {
      std::erase_if(positions_, [&](const DataFilePtr& file) {
        return !takes_all && Size(file) >= policy_.small_bytes;
      });
      if (takes_all || positions_.size() >= policy_.fewest_files) Choose(positions_, "asked for");
      return;
    }
    Files files;
    bool has_deletes = false;
    for (const auto& [file, deletes] : files_.data) {
      if (!IsEligible(*file)) continue;
      has_deletes |= !deletes.empty();
      if (takes_all || !deletes.empty() || Size(file) < policy_.small_bytes) files.push_back(file);
    }
    if (takes_all || has_deletes || files.size() >= policy_.fewest_files) {
      Choose(files, "asked for");
    }
  }

  // No delete may outlive its data file, so the deletes of a rewritten file are rewritten too. They
  // are all newer than it, and so of its tier or a lower one.
  void Complete() {
    const auto is_chosen = [&](const auto& file) { return chosen_.contains(file->Identity()); };
    Identities stale;
    for (const ScanTask& task : files_.data) {
      if (!is_chosen(task.file)) continue;
      plan_.rewritten.push_back(task);
      for (const DataFilePtr& file : task.deletes) stale.insert(file->Identity());
    }
    for (const DataFilePtr& file : files_.movable) {
      if (stale.contains(file->Identity())) chosen_.insert(file->Identity());
    }
    std::ranges::copy_if(files_.deletes, std::back_inserter(plan_.dropped), is_chosen);
    for (const ScanTask& task : files_.data) {
      if (!is_chosen(task.file) && std::ranges::any_of(task.deletes, is_chosen)) {
        plan_.kept.push_back(task);
      }
    }
  }

  void CutIntoRuns() {
    int64_t bytes = 0;
    for (const ScanTask& task : plan_.rewritten) {
      bytes += Size(task.file);
      if (plan_.runs.empty() || bytes > policy_.portion_bytes ||
          plan_.runs.back() == kMostFilesPerMerge) {
        plan_.runs.push_back(0);
        bytes = Size(task.file);
      }
      ++plan_.runs.back();
    }
  }

  using Identities = std::set<std::pair<std::string_view, int64_t>>;

  const iceberg::TableMetadata& table_;
  const CompactionPolicy& policy_;
  const Partition& files_;
  bool is_quiet_ = false;
  Files data_, positions_;  // What may be chosen.
  Identities chosen_;
  int64_t bytes_ = 0;
  PartitionCompaction plan_;
};

}  // namespace

std::vector<PartitionCompaction> PlanCompaction(const iceberg::TableMetadata& table,
                                                const CompactionPolicy& policy,
                                                const DeleteCounter& count_deletes,
                                                const std::stop_token& stop) {
  iceberg::ScanOptions options{.keep_stats = iceberg::FieldIds(policy.filter), .stop = stop};
  options.keep_stats.push_back(scan::kPlaceFieldId);
  const std::map<PartitionId, Partition> partitions = ListPartitions(table, options);
  // Each portion lists all partitions, so their number must not multiply the portions as well.
  const size_t most =
      std::max(kPartitionsPerPortion * policy.shares, partitions.size() / kPartitionsPerPortion);
  std::vector<PartitionCompaction> portion;
  int64_t bytes = 0;
  for (const auto& [id, files] : partitions) {
    PartitionPlanner planner(table, policy, files);
    PartitionCompaction plan = planner.Plan(count_deletes);
    if (plan.reason.empty()) continue;
    bytes += planner.bytes();
    if (!portion.empty() && bytes > CommitBytes(policy)) break;
    portion.push_back(std::move(plan));
    if (portion.size() == most) break;
  }
  return portion;
}

}  // namespace freshet::table
