#include "table/upkeep/chores.h"

#include <set>
#include <utility>

#include "base/error.h"
#include "base/fault.h"
#include "base/strings.h"
#include "iceberg/snapshot_builder.h"
#include "table/upkeep/compaction.h"

namespace freshet::table {
namespace {

using End = Compacted::End;
using NextVersion = std::optional<iceberg::TableMetadata>;

// Only another engine can take files from under a compaction.
constexpr int kMostConflicts = 3;

// On a cluster one commit takes so many portions for each worker, so that few stand idle at its
// end.
constexpr int kPortionsPerWorker = 2;
constexpr int kMostPortionsAtOnce = 1024;

int64_t BytesRead(std::span<const PartitionCompaction> plan) {
  int64_t bytes = 0;
  for (const PartitionCompaction& partition : plan) {
    for (const iceberg::ScanTask& task : partition.rewritten) bytes += task.file->size_bytes;
    for (const iceberg::DataFilePtr& file : partition.dropped)
      bytes += file->IsDeletionVector() ? file->content_size : file->size_bytes;
  }
  return bytes;
}

// Files that the sink ends on purpose must not count as small, or they would be merged for ever.
int64_t LargestSmallFile(const iceberg::TableMetadata& table) {
  const auto target = table.properties.find("write.target-file-size-bytes");
  if (target == table.properties.end()) return INT64_MAX;
  return ParseInteger(target->second).value_or(INT64_MAX) / 4;
}

class Compactor {
 public:
  Compactor(Subject& subject, CompactionPolicy policy, work::Executor& executor)
      : subject_(subject), policy_(std::move(policy)), executor_(executor) {}

  Compacted Run(int most_portions) {
    End end = End::kMoreToDo;
    for (int portion = 0, conflicts = 0; end == End::kMoreToDo && portion < most_portions;) {
      try {
        end = RunPortion();
        ++portion;
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::kConflict || ++conflicts > kMostConflicts) throw;
      }
    }
    if (effect_.files_removed > 0) {
      effect_.detail = Format("compacted {} files into {}: {}", effect_.files_removed,
                              effect_.files_added, Join(reasons_, ", ", std::identity()));
    }
    return {effect_, end};
  }

 private:
  std::vector<PartitionCompaction> Plan(const catalog::Table& table) {
    // Never taking up its own output is what makes a run end.
    policy_.last_sequence = std::min(policy_.last_sequence, table.metadata->last_sequence_number);
    if (policy_.goal == CompactionPolicy::Goal::kTiered) {
      policy_.small_bytes = std::min(policy_.small_bytes, LargestSmallFile(*table.metadata));
    }
    layout_ = subject_.LayoutOf(table);
    policy_.is_exempt = layout_.is_exempt;
    return PlanCompaction(*table.metadata, policy_, CountDeletesWith(executor_), executor_.stop());
  }

  // By all that is due, rather than by the first portion.
  void Place(const catalog::Table& table) {
    is_placed_ = true;
    if (!executor_.IsShared(table.metadata->location)) return;
    const int local_shares = std::exchange(policy_.shares, kMostPortionsAtOnce);
    const bool is_spread = executor_.is_spread() || executor_.Place(BytesRead(Plan(table)));
    policy_.shares = is_spread
                         ? std::min(executor_.workers() * kPortionsPerWorker, kMostPortionsAtOnce)
                         : local_shares;
  }

  End RunPortion() {
    // Mostly there is nothing to do, and then no writer need wait.
    catalog::TablePtr table = subject_.Load();
    std::vector<PartitionCompaction> plan = Plan(*table);
    if (!plan.empty() && executor_.has_cluster() && !is_placed_) {
      Place(*table);
      if (executor_.is_spread()) plan = Plan(*table);
    }
    if (plan.empty()) return End::kDone;
    const std::optional<std::vector<TableLock>> locks = subject_.LockFiles(executor_.stop());
    if (!locks) return End::kStoodBack;
    if (catalog::TablePtr latest = subject_.Load();
        latest->metadata_location != table->metadata_location) {
      table = std::move(latest);
      plan = Plan(*table);
      if (plan.empty()) return End::kDone;
    }
    const bool is_serial = policy_.shares == 1 && !executor_.is_spread();
    const Rewrite rewrite =
        WriteCompaction(*table->metadata, layout_.hidden, plan, is_serial, executor_);
    Commit(table, rewrite);
    for (const PartitionCompaction& partition : plan) reasons_.insert(partition.reason);
    effect_.files_removed += std::ssize(rewrite.removed);
    effect_.files_added += std::ssize(rewrite.added);
    for (const iceberg::DataFile& file : rewrite.added) {
      if (file.content == iceberg::FileContent::kData) effect_.rows_written += file.record_count;
    }
    return End::kMoreToDo;
  }

  void Commit(const catalog::TablePtr& table, const Rewrite& rewrite) {
    try {
      FaultPoint("upkeep.before_commit", executor_.stop());
      subject_.Commit(table, rewrite, executor_);
    } catch (const Error& error) {
      // After any other error a sweep decides, as it knows what was committed.
      if (error.kind() == ErrorKind::kConflict) Discard(rewrite);
      throw;
    }
  }

  Subject& subject_;
  CompactionPolicy policy_;
  work::Executor& executor_;
  bool is_placed_ = false;
  Layout layout_;
  Effect effect_;
  std::set<std::string> reasons_;
};

int64_t CountManifests(const iceberg::TableMetadata& table) {
  return std::ssize(iceberg::LoadManifests(table, table.CurrentSnapshot()).manifests);
}

}  // namespace

Compacted Compact(Subject& subject, CompactionPolicy policy, int most_portions,
                  work::Executor& executor) {
  return Compactor(subject, std::move(policy), executor).Run(most_portions);
}

Effect RewriteManifests(Subject& subject, const std::stop_token& stop) {
  Effect effect;
  const auto merge = [&](const catalog::Table& table) -> NextVersion {
    effect = {};
    std::optional<iceberg::BuiltSnapshot> merged = iceberg::MergeManifests(*table.metadata);
    if (!merged) return std::nullopt;
    effect.files_removed = CountManifests(*table.metadata);
    effect.files_added = CountManifests(merged->table);
    effect.detail = Format("merged {} manifests into {}", effect.files_removed, effect.files_added);
    FaultPoint("upkeep.before_commit", stop);
    return std::move(merged->table);
  };
  subject.Alter(merge, stop);
  return effect;
}

Effect ExpireSnapshots(Subject& subject,
                       const std::function<std::vector<int64_t>(const catalog::Table&)>& choose,
                       const std::stop_token& stop) {
  Effect effect;
  const auto expire = [&](const catalog::Table& table) -> NextVersion {
    effect = {};
    const std::vector<int64_t> expired = choose(table);
    if (expired.empty()) return std::nullopt;
    effect = {.detail = Format("expired {} snapshots", expired.size()),
              .snapshots_expired = std::ssize(expired)};
    FaultPoint("upkeep.before_commit", stop);
    return iceberg::ExpireSnapshots(*table.metadata, expired);
  };
  subject.Alter(expire, stop);
  return effect;
}

}  // namespace freshet::table
