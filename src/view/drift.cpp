#include "view/drift.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/error.h"
#include "base/strings.h"
#include "plan/clock.h"
#include "plan/walk.h"
#include "storage/input_file.h"
#include "table/definition/rules.h"
#include "view/delta/clock.h"
#include "view/dictionaries.h"

namespace freshet::view {
namespace {

using table::PartitionSet;

bool AnyNode(const plan::Node& root, const std::function<bool(const plan::Node&)>& test) {
  bool found = false;
  plan::VisitNodes(root, [&](const plan::Node& node) { found |= test(node); });
  return found;
}

class Finder {
 public:
  Finder(const CompiledView& view, const PlanRequest& request, const Position& position,
         const std::function<PartitionSet()>& candidates, RefreshPlan& plan)
      : view_(view),
        request_(request),
        position_(position),
        candidates_(candidates),
        plan_(plan),
        files_(*plan.files),
        changes_{.clock = position.clock} {
    changes_.files.resize(view.scans.size());
  }

  Drift Run() {
    drift_.everything = ReasonToRebuild();
    for (size_t i = 0; i < view_.scans.size() && drift_.everything.empty(); ++i) AddScan(i);
    if (drift_.everything.empty()) AddClock();
    if (!drift_.everything.empty() || drift_.touched.empty() || !view_.AppliesDeltas()) {
      return std::move(drift_);
    }
    for (auto& [partition, work] : drift_.touched) {
      if (work.delta) work.reason = DeltaReason();
    }
    Weigh();
    plan_.changes.push_back(std::move(changes_));
    return std::move(drift_);
  }

 private:
  std::string ReasonToRebuild() const {
    if (!position_.rebuild_reason.empty()) return position_.rebuild_reason;
    if (!view_.bound.unrepeatable.empty()) return "the query has " + view_.bound.unrepeatable;
    return plan_.positions.head.BreakSince(position_);
  }

  // How a partition that `cause` touches is brought up to date.
  PartitionPlan UsualWork(const std::string& cause) const {
    if (!view_.AppliesDeltas()) return {.reason = Format("{}, and {}", cause, view_.WhyNoDeltas())};
    if (const std::string& error = request_.setbacks.delta_error; !error.empty()) {
      return {.reason = Format("{}, and the delta failed ({})", cause, error)};
    }
    return {.delta = plan_.changes.size()};
  }

  std::string DeltaReason() const {
    std::vector<std::string> causes(changed_.begin(), changed_.end());
    if (clock_moved_) causes.emplace_back("the clock");
    return "applied the changes in " + Join(causes, ", ");
  }

  void Touch(const PartitionSet& partitions, const PartitionPlan& how) {
    for (const Row& partition : partitions) {
      PartitionPlan& work = drift_.touched.try_emplace(partition, how).first->second;
      if (work.delta) work = how;
      work.partition = partition;
    }
  }

  void AddClock() {
    const plan::Environment before = view_.EnvironmentAt(position_.clock);
    const plan::Environment& now = view_.bound.environment;
    const plan::Node& query = view_.delta ? *view_.delta->root : *view_.bound.with_clock;
    if (!ClockMatters(query, before, now)) return;
    clock_moved_ = true;
    const auto shows_clock = [&](const plan::Node& node) {
      return node.As<plan::Project>() &&
             ClockMatters(plan::Node{.op = node.op, .columns = node.columns}, before, now);
    };
    if (view_.options.mode == RefreshMode::kAuto && view_.delta && AnyNode(query, shows_clock)) {
      drift_.everything = "the clock has moved, and all rows are computed from it";
      return;
    }
    Touch(candidates_(), UsualWork("the clock has moved"));
  }

  bool OnlyAddsKeys(const ViewScan& scan, std::span<const iceberg::FileChange> changes) {
    return IgnoresNewKeys(*scan.node, view_.delta ? view_.delta->root.get() : nullptr) &&
           files_.OnlyGainsRows(scan, changes);
  }

  void AddScan(size_t index) {
    const ViewScan& scan = view_.scans[index];
    const SourceState& old = *position_.FindSource(scan.source->FullName());
    if (old == StateOf(*scan.source) ||
        NamesTable(view_.options.sources.excluded_from_refresh, old.name)) {
      return;
    }
    try {
      auto [changes, skipped] = files_.Diff(scan, old);
      if (diffed_.insert(old.name).second) plan_.skipped_compactions += skipped;
      if (changes.empty() || OnlyAddsKeys(scan, changes)) return;
      changed_.insert(old.name);
      if (DictionaryUse(*view_.bound.query.root).encoded.contains(old.name)) {
        drift_.everything = Format("keys of the dictionary {} were removed or changed", old.name);
      } else if (view_.options.mode == RefreshMode::kFull) {
        drift_.everything = Format("{} changed, and refresh_mode is FULL", old.name);
      } else if (!scan.key && !view_.AppliesDeltas()) {
        drift_.everything = Format("{} changed, and its rows may affect any partition", old.name);
      } else {
        changes_.files[index] = files_.locator().Infer(scan, std::move(changes));
        AddFiles(scan, changes_.files[index]);
      }
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kMissingFile && error.kind() != ErrorKind::kCorrupt) throw;
      // If the fault is in the source's new state, recomputing will meet it too, and fail.
      drift_.has_unsound_copies = true;
      drift_.everything =
          Format("what changed in {} cannot be worked out ({})", old.name, error.what());
    }
  }

  void AddFiles(const ViewScan& scan, std::vector<LocatedFile>& files) {
    const std::string source = scan.source->FullName();
    const PartitionPlan usual = UsualWork(source + " changed");
    const PartitionPlan lost{.reason =
                                 Format("old files of {} have expired or are damaged", source)};
    FindMissingFiles(files);
    const auto is_lost = [&](const LocatedFile& file) {
      return usual.delta && NeedsLostFile(file);
    };
    if (std::ranges::any_of(files, [](const auto& f) { return f.change.before.has_value(); }))
      retracting_.push_back(&scan - view_.scans.data());
    if (!scan.key) {
      Touch(candidates_(), std::ranges::any_of(files, is_lost) ? lost : usual);
      return;
    }
    Locate(scan, files);
    for (const LocatedFile& file : files) Touch(*file.partitions, is_lost(file) ? lost : usual);
  }

  void FindMissingFiles(std::span<const LocatedFile> files) {
    constexpr size_t kPathsAtOnce = 4096;
    missing_.clear();
    std::set<std::string> paths;
    for (const LocatedFile& file : files) {
      if (paths.size() >= kPathsAtOnce)
        missing_.merge(storage::MissingFiles(std::exchange(paths, {})));
      for (const iceberg::DataFilePtr& old : OldFiles(file.change)) paths.insert(old->path);
    }
    missing_.merge(storage::MissingFiles(paths));
  }

  bool NeedsLostFile(const LocatedFile& file) const {
    return std::ranges::any_of(OldFiles(file.change), [&](const iceberg::DataFilePtr& old) {
      return request_.setbacks.unreadable.contains(old->path) || missing_.contains(old->path);
    });
  }

  // Such a file is read to see where its rows go: if all are filtered out, nothing may be dropped.
  bool MayPushOutPartition(const LocatedFile& file) {
    if (view_.options.partitions.newest_kept == 0 || file.change.before || !file.partitions)
      return false;
    const PartitionSet& stored = files_.StoredPartitions();
    return std::ranges::any_of(*file.partitions, [&](const Row& partition) {
      return !stored.empty() && !stored.contains(partition) && partition > *stored.begin();
    });
  }

  void Locate(const ViewScan& scan, std::vector<LocatedFile>& changes) {
    std::vector<LocatedFile*> lost;
    for (LocatedFile& file : changes) {
      if (MayPushOutPartition(file)) file.partitions = nullptr;
      if (file.partitions || !NeedsLostFile(file)) continue;
      file.partitions = std::make_shared<PartitionSet>();
      lost.push_back(&file);
    }
    files_.locator().Discover(scan, changes);
    if (lost.empty()) return;

    // These cannot be read to see where their rows went, so their bounds have to do. Losing rows
    // can fill a partition that has none, unless whatever hides rows keeps state for them.
    const auto is_window = [](const plan::Node& node) {
      return node.As<plan::Window>() != nullptr;
    };
    const bool only_empty =
        view_.delta && !AnyNode(*view_.delta->root, is_window) &&
        std::ranges::none_of(lost, [](const auto* file) { return file->change.after.has_value(); });
    PartitionSet candidates = only_empty ? files_.StoredPartitions() : files_.AllPartitions();
    for (const LocatedFile& file : changes)
      candidates.insert(file.partitions->begin(), file.partitions->end());
    for (LocatedFile* file : lost)
      file->partitions = files_.MayFeed(scan, *file->change.file, candidates);
  }

  // An INSERT of keys that a joined dictionary has already rewrites their rows, and removes none.
  bool OnlyRepeatsKeys(size_t index) {
    const ViewScan& scan = view_.scans[index];
    if (view_.scans.size() < 2 || !table::ReadRules(*scan.source->table->metadata).IsKeyed())
      return false;
    const std::vector<iceberg::FileChange> changes(
        std::from_range, std::views::transform(changes_.files[index], &LocatedFile::change));
    return files_.OnlyGainsRows(scan, changes);
  }

  // Only a change that removes rows can cost more than starting afresh.
  void Weigh() {
    const bool has_choice = !retracting_.empty() && view_.options.mode == RefreshMode::kAuto;
    if (!has_choice && !request_.is_dry_run) return;
    PartitionSet partitions;
    for (const auto& [partition, work] : drift_.touched) {
      if (work.delta) partitions.insert(partition);
    }
    if (partitions.empty()) return;
    std::vector<PartitionPlan*> costly;
    for (const auto& [partition, costs] : EstimateCosts(view_, files_, changes_, partitions)) {
      PartitionPlan& work = drift_.touched.at(partition);
      work.costs = costs;
      if (has_choice && costs.delta > costs.recompute) costly.push_back(&work);
    }
    if (costly.empty() ||
        std::ranges::all_of(retracting_, [&](size_t index) { return OnlyRepeatsKeys(index); })) {
      return;
    }
    for (PartitionPlan* work : costly) {
      work->delta.reset();
      work->reason = "recomputing reads fewer rows than the changes have";
    }
  }

  const CompiledView& view_;
  const PlanRequest& request_;
  const Position& position_;
  const std::function<PartitionSet()>& candidates_;
  RefreshPlan& plan_;
  SourceFiles& files_;
  Drift drift_;
  SourceChanges changes_;
  std::set<std::string> diffed_, changed_;  // The names of sources.
  std::set<std::string> missing_;           // Among the old files of the scan that is being added.
  std::vector<size_t> retracting_;          // The indexes of scans.
  bool clock_moved_ = false;
};

}  // namespace

Drift FindDrift(const CompiledView& view, const PlanRequest& request, const Position& position,
                const std::function<PartitionSet()>& candidates, RefreshPlan& plan) {
  return Finder(view, request, position, candidates, plan).Run();
}

}  // namespace freshet::view
