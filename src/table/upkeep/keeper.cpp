#include "table/upkeep/keeper.h"

#include <algorithm>

#include "base/clock.h"
#include "base/error.h"
#include "base/profile.h"
#include "base/strings.h"
#include "catalog/catalogs.h"
#include "catalog/lake_view.h"
#include "table/definition/retention.h"
#include "table/upkeep/chores.h"

namespace freshet::table {
namespace {

using Clock = Backlog::Clock;

// Then other tables get their turn.
constexpr int kPortionsPerTurn = 16;

// Each takes a portion, and a commit of many would rewrite files that are not yet worth it.
constexpr int kMostWorkers = 4;

// Where rows keep changing, a larger file mostly wears out before a second merge would pay. It has
// about a whole row group, so merging it would not speed a scan either.
constexpr int64_t kSmallBytesInRefresh = 4 << 20;

// The wait after a failure starts at a second, and doubles this often.
constexpr int kMostDoublings = 9;
constexpr int64_t kGraceMs = 600'000;

void AddPart(const Compacted& part, Compacted& whole) {
  if (part.effect.detail.empty()) return;
  Effect& effect = whole.effect;
  effect.detail +=
      Format("{}in a side table, {}", effect.detail.empty() ? "" : "; ", part.effect.detail);
  effect.files_removed += part.effect.files_removed;
  effect.files_added += part.effect.files_added;
  effect.rows_written += part.effect.rows_written;
  if (whole.end == Compacted::End::kDone) whole.end = part.end;
}

}  // namespace

Keeper::Keeper(Tables& tables, Journal& journal, int64_t id, bool is_view,
               SubjectMaker make_subject)
    : tables_(tables),
      journal_(journal),
      id_(id),
      is_view_(is_view),
      make_subject_(std::move(make_subject)),
      sweeper_(tables.catalogs().builtin(), id) {}

bool Keeper::NoteCommit(const catalog::Table& table) {
  sweeper_.NoteCommit(table);
  return backlog_.NoteCommit(*table.metadata, !is_view_ && RetiresPartitions(*table.metadata));
}

bool Keeper::IsDue() const {
  // While a view is refreshed often, its refreshes see to it.
  if (Clock::now() < retry_time_ || (is_view_ && !backlog_.IsInLull())) return false;
  return backlog_.WhatIsDue(sweeper_.HasNews(), /*is_last=*/false).Any();
}

std::string Keeper::Tend(work::Executor& executor) {
  const CompactionPolicy policy{.busy_small_bytes = kSmallBytesInRefresh,
                                .shares = std::min(executor.workers(), kMostWorkers)};
  return DoWhatIsDue(executor, policy, /*is_last=*/false);
}

std::string Keeper::TendInBackground(work::Executor& executor, bool is_last) {
  return DoWhatIsDue(executor, {}, is_last);
}

std::string Keeper::DoWhatIsDue(work::Executor& executor, const CompactionPolicy& policy,
                                bool is_last) {
  const ProfileStep step("Upkeep");
  const std::stop_token& stop = executor.stop();
  const Clock::time_point start = Clock::now();
  done_.clear();
  has_failed_ = false;
  const Backlog::Due due = backlog_.WhatIsDue(sweeper_.HasNews(), is_last);
  if (due.retirement) Attempt("retire_partitions", [&] { return Retire(executor); });
  if (due.compaction > 0 || due.settling) {
    Attempt(kRewriteDataFiles, [&] { return CompactFiles(due, policy, executor); });
  }
  // A table's commits trim its history, so it needs this only when there are none.
  if (is_view_ || due.review) Attempt(kExpireSnapshots, [&] { return Expire(!due.review, stop); });
  if (const int64_t commits = backlog_.WhatIsDue(sweeper_.HasNews(), is_last).sweep; commits > 0) {
    Attempt(kRemoveOrphanFiles, [&] {
      Effect effect = Sweep({.grace = is_last ? std::nullopt : std::optional(Grace())}, stop);
      backlog_.Swept(commits, sweeper_.needed_files());
      return effect;
    });
  }
  if (done_.empty()) backlog_.Rest(Clock::now() - start);
  if (due.review && !has_failed_) backlog_.Reviewed();
  failures_ = has_failed_ ? failures_ + 1 : 0;
  if (has_failed_) PutOff();
  return Join(done_, "; ");
}

std::unique_ptr<Subject> Keeper::SubjectToSweep() const {
  std::unique_ptr<Subject> subject = NewSubject();
  std::unique_ptr<Subject> anchor = subject->Anchor();
  return anchor ? std::move(anchor) : std::move(subject);
}

// Frequent commits push snapshots out of the history long before their age would.
std::chrono::milliseconds Keeper::Grace() const {
  const std::unique_ptr<Subject> subject = SubjectToSweep();
  const catalog::TablePtr table = subject->Load();
  const Retention retention = subject->RetentionOf(*table);
  if (std::ssize(table->metadata->snapshots) < OwnRule(retention, 0).most_snapshots) return {};
  return std::chrono::milliseconds(std::min(retention.max_age_ms.value_or(kGraceMs), kGraceMs));
}

void Keeper::PutOff() {
  retry_time_ =
      Clock::now() + std::chrono::seconds(1 << std::clamp(failures_ - 1, 0, kMostDoublings));
}

void Keeper::Attempt(const char* action, const std::function<Effect()>& chore) {
  const std::optional<catalog::TableEntry> entry = tables_.catalogs().builtin().FindEntry(id_);
  if (!entry) return;
  try {
    const auto [owner, database] = catalog::PlaceOf(entry->database);
    const Effect effect = journal_.Record({owner, database, entry->name, action}, chore);
    if (!effect.detail.empty()) done_.push_back(effect.detail);
  } catch (const std::exception& error) {
    has_failed_ = true;
    done_.push_back(Format("failed: {}", error.what()));
  }
}

Effect Keeper::Retire(work::Executor& executor) {
  const std::unique_ptr<Subject> subject = NewSubject();
  backlog_.Retired();  // If this fails, the next review tries again.
  if (is_view_ || !RetiresPartitions(*subject->Load()->metadata)) return {};
  const TableLock lock = tables_.LockRows(*subject->Load(), executor.stop());
  const catalog::TablePtr table = subject->Load();
  const std::optional<Removal> removal = RetirePartitions(table, NowMicros(), executor);
  if (!removal) return {};
  tables_.Commit({{table, {*removal}}}, executor);
  return {.detail = "removed the partitions that are outside its retention",
          .files_removed = std::ssize(removal->whole_files),
          .files_added = std::ssize(removal->positions)};
}

Effect Keeper::CompactFiles(const Backlog::Due& due, const CompactionPolicy& policy,
                            work::Executor& executor) {
  const std::unique_ptr<Subject> subject = NewSubject();
  CompactionPolicy own = policy;
  if (due.settling) own.quiet_since = reviewed_sequence_;
  Compacted compacted = Compact(*subject, std::move(own), kPortionsPerTurn, executor);
  for (const std::unique_ptr<Subject>& part : subject->Parts()) {
    AddPart(Compact(*part, policy, kPortionsPerTurn, executor), compacted);
  }
  const catalog::TablePtr table = subject->Load();
  if (compacted.end == Compacted::End::kStoodBack) {
    PutOff();
  } else if (compacted.end == Compacted::End::kDone ||
             compacted.effect.files_added >= compacted.effect.files_removed) {
    backlog_.Compacted(due.compaction, *table->metadata);
  }
  if (due.settling) {
    if (compacted.end != Compacted::End::kDone) backlog_.NoteUnsettled();
    reviewed_sequence_ = table->metadata->last_sequence_number;
  }
  return compacted.effect;
}

Effect Keeper::Expire(bool in_batches, const std::stop_token& stop) {
  const std::unique_ptr<Subject> subject = NewSubject();
  const auto choose = [&](const catalog::Table& table) {
    std::vector<int64_t> expired =
        ChooseExpired(*table.metadata, OwnRule(subject->RetentionOf(table), NowMillis()),
                      SnapshotsInUse(tables_.catalogs().builtin(), id_));
    // It takes a commit of its own.
    if (in_batches && expired.size() < table.metadata->snapshots.size() / 8) expired.clear();
    return expired;
  };
  return ExpireSnapshots(*subject, choose, stop);
}

Effect Keeper::Sweep(SweepOptions options, const std::stop_token& stop) {
  options.has_no_writer = is_view_;
  return sweeper_.Sweep(*SubjectToSweep(), options, stop);
}

void Keeper::SweepLeftovers(bool is_outcome_known) {
  has_failed_ = !is_outcome_known;
  if (is_outcome_known) Attempt(kRemoveOrphanFiles, [&] { return Sweep({}, {}); });
  if (has_failed_) backlog_.NoteLeftovers();
}

}  // namespace freshet::table
