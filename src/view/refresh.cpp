#include "view/refresh.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/clock.h"
#include "base/error.h"
#include "base/fault.h"
#include "base/machine.h"
#include "base/profile.h"
#include "base/strings.h"
#include "plan/dictionaries.h"
#include "scan/reader.h"
#include "storage/files.h"
#include "storage/sync_group.h"
#include "view/dictionaries.h"
#include "view/key_encoder.h"
#include "view/lag/unconsumed.h"
#include "view/lake/audit.h"
#include "view/lake/lake_table.h"
#include "view/out_of_reach.h"
#include "view/plan_report.h"
#include "view/remade_sources.h"
#include "view/step.h"
#include "view/step_placement.h"
#include "view/upkeep.h"
#include "view/upstream.h"

namespace freshet::view {
namespace {

CompiledView Compile(catalog::Catalogs& catalogs, const catalog::Table& table, int64_t now,
                     const RefreshRequest& request, std::set<std::string>& uneven) {
  const ProfileStep step("Bind");
  View view = ViewOf(table);
  BoundView bound = RebindView(catalogs, view.definition, now, request.pins);
  if (!ForcesAll(request)) RequirePublishedSources(bound, *table.metadata);
  uneven = RequireOneState(catalogs, view, bound, request.pins);
  return {std::move(view), table.metadata, std::move(bound)};
}

bool Mentions(const Error& error, const std::string& location) {
  return std::string_view(error.what()).contains(storage::Canonical(location));
}

table::PartitionSet Replaced(const Step& step) {
  table::PartitionSet partitions;
  for (const PartitionPlan* work : step) {
    if (!work->delta) partitions.insert(work->partition);
  }
  return partitions;
}

// The time of the oldest source commit that the step takes in, if that is known.
std::optional<int64_t> OldestCommitOf(const CompiledView& view, const RefreshPlan& plan,
                                      const Step& step) {
  std::optional<int64_t> oldest;
  for (const Lagging& lagging : plan.positions.lagging) {
    const auto lags = [&](const auto* work) {
      return lagging.partitions.contains(work->partition);
    };
    if (std::ranges::none_of(step, lags)) continue;
    for (const auto& source : view.bound.sources) {
      const std::string name = source->FullName();
      const SourceState* consumed = lagging.position.FindSource(name);
      if (!consumed || NamesTable(view.options.sources.excluded_from_refresh, name)) continue;
      const std::optional<int64_t> time =
          FindUnconsumed(*source->table, *consumed, lagging.position.dictionaries.contains(name))
              .time;
      if (time && (!oldest || *time < *oldest)) oldest = time;
    }
  }
  return oldest;
}

class Refresh {
 public:
  Refresh(table::Tables& tables, Budget& budget, const std::string& spill_folder, int64_t id,
          const RefreshRequest& request, RefreshObserver& observer)
      : tables_(tables),
        catalogs_(tables.catalogs()),
        observer_(observer),
        now_(NowMicros()),
        table_(LoadView(catalogs_, id)),
        view_(Compile(catalogs_, *table_, now_, request, uneven_)),
        sink_(*view_.table, view_.HiddenFields()),
        executor_(budget, spill_folder,
                  {.name = "the refresh of " + view_.view.FullName(),
                   .stop = observer.stop(),
                   .on_wait = [&](const std::string& reason) { observer.OnWait(reason); },
                   .on_progress =
                       [&](double done) {
                         observer.OnProgress(std::min(static_cast<int>(done * 100), 99));
                       },
                   .pool = MemoryPool::kRefresh,
                   .on_spread = [this] { Publish(); }}),
        report_{.request = request, .start_time_ms = now_ / 1000} {}

  // Gives false if another attempt would do better: one that works around what this adds to
  // `setbacks`, or one that reads a newer snapshot than the one that has expired, or the dictionary
  // or lake view that has changed, under this refresh.
  bool TryRun(Setbacks& setbacks, bool may_restart) {
    try {
      Run(setbacks);
      return true;
    } catch (const DictionaryChanged&) {
      if (!may_restart) throw;
      return false;
    } catch (const ViewChanged&) {
      if (!may_restart) throw;
      setbacks.was_overtaken = true;
      return false;
    } catch (const Error& error) {
      if (IsOutOfReach(error)) throw;
      const Setbacks known = setbacks;
      Learn(error, setbacks);
      if (setbacks == known && !(may_restart && error.kind() == ErrorKind::kMissingFile &&
                                 (SourceMoved() || ViewMoved()))) {
        throw;
      }
      return false;
    }
  }

  // The rows are committed by now, so a failure here is reported but fails nothing.
  void Upkeep(table::Keeper& keeper) {
    table_ = nullptr;
    report_.upkeep = keeper.Tend(executor_);
    Publish();
  }

  const std::vector<SourceBinding>& bindings() const { return view_.bound.bindings; }

  void Publish() {
    report_.usage = executor_.usage();
    report_.usage.peak_resident_bytes =
        std::max(report_.usage.peak_resident_bytes, ResidentBytes());
    observer_.OnReport(report_.ToJson());
  }

 private:
  void Learn(const Error& error, Setbacks& setbacks) const {
    for (const SourceChanges& changes : plan_.changes) {
      for (const LocatedFile& file : changes.files | std::views::join) {
        for (const iceberg::DataFilePtr& old : OldFiles(file.change)) {
          if (Mentions(error, old->path)) setbacks.unreadable.insert(old->path);
        }
      }
    }
    const ErrorKind kind = error.kind();
    setbacks.has_lost_state |= (kind == ErrorKind::kMissingFile || kind == ErrorKind::kCorrupt) &&
                               Mentions(error, SideTablesFolder(*view_.table));
    // The terms of a join's delta pair rows that never met, on which an expression may fail. A key
    // is only ever looked up for a row that exists.
    const auto is_joined = [](const ViewScan& scan) { return !IsLookedUp(*scan.node); };
    if ((kind == ErrorKind::kOverflow || kind == ErrorKind::kInvalid) &&
        !plan::IsMissingKey(error) && std::ranges::count_if(view_.scans, is_joined) > 1 &&
        !plan_.changes.empty() && setbacks.delta_error.empty()) {
      setbacks.delta_error = error.what();
    }
  }

  bool SourceMoved() const {
    if (!report_.request.pins.empty()) return false;
    return std::ranges::any_of(view_.bound.sources, [&](const auto& source) {
      const catalog::TablePtr latest =
          catalogs_.Get(source->catalog)->LoadTable(source->database, source->name);
      return StateOf({latest, source->time_zone}) != StateOf(*source);
    });
  }

  bool ViewMoved() const {
    return view_.view.IsInLake() &&
           LoadView(catalogs_, table_->id)->metadata_location != table_->metadata_location;
  }

  void Run(const Setbacks& setbacks) {
    storage::SyncGroup syncs;
    const storage::SyncScope deferring(&syncs);
    view_.CheckOptions();
    scan::NameInProfile(*table_);
    for (const auto& source : view_.bound.sources) scan::NameInProfile(*source->table);
    plan_ = InProfileStep("Plan the refresh", [&] {
      return PlanRefresh(view_, {report_.request, setbacks}, executor_, report_.reads);
    });
    plan_.positions.head.uneven = uneven_;
    plan_.positions_moved |= uneven_ != plan_.start.uneven;
    DescribePlan(view_, plan_, report_);
    if (setbacks.was_overtaken) {
      report_.note = "started again, as another writer committed to the view first" +
                     (report_.note.empty() ? "" : "; " + report_.note);
    }
    Publish();
    FaultPoint("refresh.planned", executor_.stop());
    if (plan_.work.empty()) {
      if (plan_.positions_moved || view_.schema_change) Commit({}, {}, false);
      observer_.OnNothingToDo();
      return;
    }
    table::PartitionSet touched;
    for (const PartitionPlan& work : plan_.work) touched.insert(work.partition);
    const table::PartitionedFiles stored = table::ListPartitions(
        *view_.table, view_.single_position ? nullptr : &touched, executor_.stop());
    PlaceRefresh(view_, plan_, executor_);
    const std::vector<Step> steps = MakeSteps(view_, plan_, executor_);
    for (const Step& step : steps) {
      // Settling a lost answer may have shown a commit that came after the last step's.
      if (report_.commits > 0 && !IsAudited(*table_->metadata, plan_.positions))
        throw ViewChanged(view_.view.FullName());
      Commit(step, RunStep(view_, plan_, step, stored, sink_, tables_, executor_, report_),
             &step == &steps.back());
    }
  }

  // The step's rows, the new positions and the run's record take effect together.
  void Commit(const Step& step, iceberg::SnapshotChange change, bool is_last) {
    if (const std::optional<int64_t> time = OldestCommitOf(view_, plan_, step)) {
      change.summary[kSourceCommitKey] = std::to_string(*time / 1000);
    }
    const ProfileStep commit("Commit");
    Report after = report_;
    after.usage = executor_.usage();
    ++after.commits;
    after.rows_written += CountRows(change.added, iceberg::FileContent::kData);
    after.rows_deleted += CountRows(change.added, iceberg::FileContent::kPositionDeletes);
    std::set<std::string> done;
    for (const PartitionPlan* work : step) {
      for (Lagging& lagging : plan_.positions.lagging) lagging.partitions.erase(work->partition);
      done.insert(NameOf(view_, *work));
    }
    std::erase_if(after.pending, [&](const std::string& name) { return done.contains(name); });

    plan_.positions.side_tables = SaveSideTables(plan_.side_tables);
    // Only the first commit can change the schema.
    const iceberg::TableMetadata& base = report_.commits == 0 ? *view_.table : *table_->metadata;
    iceberg::TableMetadata next = WithSnapshot(base, change);
    if (view_.view.IsInLake())
      Tally(view_, base, next, Replaced(step), plan_.positions.ledger, executor_);
    WritePositions(next, plan_.positions);
    const std::vector<iceberg::Field> hidden(std::from_range, view_.HiddenFields());
    next.last_column_id = std::max(next.last_column_id, iceberg::HighestFieldId(hidden));
    NoteStateFields(next, hidden);

    FaultPoint("refresh.before_commit", executor_.stop());
    observer_.OnReport(after.ToJson());
    catalog::Transaction transaction;
    observer_.BeforeCommit(transaction, is_last);
    try {
      table_ = Store(std::move(next), std::move(transaction));
    } catch (const ViewChanged&) {
      storage::TryRemoveFiles(change.added | std::views::transform(&iceberg::DataFile::path) |
                              std::ranges::to<std::vector>());
      throw;
    }
    report_ = std::move(after);
    FaultPoint("refresh.after_commit", executor_.stop());
  }

  catalog::TablePtr Store(iceberg::TableMetadata next, catalog::Transaction transaction) {
    if (view_.view.IsInLake()) {
      storage::SyncGroup::Current()->Await();
      const storage::SyncScope direct(nullptr);
      return CommitToLake(catalogs_, *table_, std::move(next), plan_.positions,
                          std::move(transaction), executor_.stop());
    }
    transaction.SwapTable(*table_, std::move(next));
    transaction.SetHolds(table_->id, HoldsOf(plan_.positions));
    return catalogs_.builtin().Commit(std::move(transaction), executor_.stop()).front();
  }

  table::Tables& tables_;
  catalog::Catalogs& catalogs_;
  RefreshObserver& observer_;
  const int64_t now_;
  catalog::TablePtr table_;       // The view's latest version.
  std::set<std::string> uneven_;  // See Position. Set as `view_` is made.
  const CompiledView view_;
  const table::Sink sink_;
  work::Executor executor_;
  Report report_;
  RefreshPlan plan_;
};

}  // namespace

std::vector<SourceBinding> RunRefresh(table::Tables& tables, Budget& budget,
                                      const std::string& spill_folder, int64_t view_id,
                                      const RefreshRequest& request, RefreshObserver& observer,
                                      table::Keeper& keeper) {
  if (ForcesAll(request)) ResetIfUnreadable(tables.catalogs(), view_id, observer.stop());
  constexpr int kMostRestarts = 3;
  Setbacks setbacks;
  for (int attempt = 0;; ++attempt) {
    Refresh refresh(tables, budget, spill_folder, view_id, request, observer);
    try {
      if (!refresh.TryRun(setbacks, attempt < kMostRestarts)) continue;
    } catch (const Error& error) {
      refresh.Publish();
      keeper.SweepLeftovers(/*is_outcome_known=*/error.kind() != ErrorKind::kIo &&
                            error.kind() != ErrorKind::kOutcomeUnknown);
      throw;
    }
    refresh.Upkeep(keeper);
    return refresh.bindings();
  }
}

}  // namespace freshet::view
