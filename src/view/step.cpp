#include "view/step.h"

#include <algorithm>
#include <ranges>

#include "base/profile.h"
#include "plan/dictionaries.h"
#include "plan/walk.h"
#include "view/delta/encoding.h"
#include "view/delta/stage.h"
#include "view/key_encoder.h"
#include "view/recompute.h"
#include "view/selection.h"
#include "view/step_placement.h"
#include "view/step_tables.h"

namespace freshet::view {
namespace {

using table::PartitionSet;

// Each commit lists the partitions still to build, so their number must not grow without bound.
constexpr size_t kFirstBuildSteps = 64;

// After an exchange each unit may write a file for every partition of its step.
constexpr size_t kMostPartitionsOfJoinedSteps = 32;

// The partitions that share a source file with one of `seeds`.
PartitionSet Neighbours(const RefreshPlan& plan, const Step& seeds) {
  PartitionSet neighbours;
  for (const std::vector<LocatedFile>& files : plan.current) {
    for (const LocatedFile& file : files) {
      if (!file.partitions || file.partitions->size() < 2) continue;
      const auto is_fed = [&](const PartitionPlan* seed) {
        return file.partitions->contains(seed->partition);
      };
      if (std::ranges::any_of(seeds, is_fed))
        neighbours.insert(file.partitions->begin(), file.partitions->end());
    }
  }
  return neighbours;
}

// The source rows of each partition, as far as files are known to feed it.
std::map<Row, int64_t> RowsByPartition(const RefreshPlan& plan) {
  std::map<Row, int64_t> rows;
  for (const LocatedFile& file : plan.current | std::views::join) {
    if (!file.partitions) continue;
    for (const Row& partition : *file.partitions)
      rows[partition] += file.change.file->record_count / std::ssize(*file.partitions);
  }
  return rows;
}

// Workers idle at the end of each round and during each commit, so a step should have a unit for
// every one of them.
std::vector<Step> JoinSmallSteps(const std::vector<Step>& steps, const RefreshPlan& plan,
                                 const work::Executor& executor) {
  std::map<Row, int64_t> rows_of = RowsByPartition(plan);
  const int64_t enough = executor.rows_per_unit() * executor.workers();
  std::vector<Step> joined;
  int64_t rows = 0;
  for (const Step& step : steps) {
    if (joined.empty() || rows >= enough ||
        joined.back().size() + step.size() > kMostPartitionsOfJoinedSteps) {
      joined.emplace_back();
      rows = 0;
    }
    joined.back().append_range(step);
    for (const PartitionPlan* work : step) rows += rows_of[work->partition];
  }
  return joined;
}

std::string Label(const iceberg::SnapshotChange& change) {
  const auto is_data = [](const iceberg::DataFile& file) {
    return file.content == iceberg::FileContent::kData;
  };
  if (change.removed.empty() && std::ranges::all_of(change.added, is_data)) return "append";
  return std::ranges::any_of(change.added, is_data) ? "overwrite" : "delete";
}

// Whether looking up keys below the stage has cost a scan of its sources. Among few files the row
// groups do the pruning, of which nothing is known here.
bool WereScattered(StepTables& tables, Evaluator& evaluator, const Stage& stage) {
  constexpr size_t kFewFiles = 4;
  const StepTables::Lookups lookups = tables.TakeLookups();
  return lookups.files.size() > kFewFiles && evaluator.IsMostOf(lookups.rows, *stage.input());
}

// Such as "Stage 1, GROUP BY: apply changes".
std::string StageName(int number, const Stage& stage, bool has_changes) {
  const std::string description = stage.Describe();
  return Format("Stage {}, {}: {}", number, description.substr(0, description.find(':')),
                has_changes ? "apply changes" : "build");
}

class StepRun {
 public:
  StepRun(const CompiledView& view, RefreshPlan& plan, const table::PartitionedFiles& stored,
          const table::Sink& sink, table::Tables& tables, work::Executor& executor, Report& report)
      : view_(view),
        plan_(plan),
        stored_(stored),
        sink_(sink),
        executor_(executor),
        report_(report),
        encoder_(view, plan, tables, executor, report) {}

  iceberg::SnapshotChange Run(const Step& step) {
    std::map<std::optional<size_t>, PartitionSet> by_delta;
    PartitionSet replaced;
    for (const PartitionPlan* work : step) {
      if (!work->drops) by_delta[work->delta].insert(work->partition);
      if (!work->delta) replaced.insert(work->partition);
    }
    iceberg::SnapshotChange change{.removed = FilesIn(stored_, replaced)};
    if (!replaced.empty()) ClearSideTables(replaced);
    for (const auto& [delta, partitions] : by_delta) {
      const double share =
          static_cast<double>(partitions.size()) / static_cast<double>(plan_.work.size());
      change.added.append_range(
          view_.delta ? RunStages(delta ? &plan_.changes[*delta] : nullptr, partitions, share)
                      : Recompute(partitions, share));
    }
    change.operation = Label(change);
    return change;
  }

 private:
  bool IsIn(const Row& partition, const PartitionSet& partitions) const {
    return partitions.contains(view_.single_position ? Row() : partition);
  }

  std::vector<iceberg::DataFile> FilesIn(const table::PartitionedFiles& stored,
                                         const PartitionSet& partitions) const {
    std::vector<iceberg::DataFile> found;
    for (const auto& [partition, files] : stored) {
      if (!IsIn(partition, partitions)) continue;
      for (const scan::Input& input : files.data) found.push_back(input.file());
      for (const iceberg::DataFilePtr& file : files.deletes) found.push_back(*file);
    }
    return found;
  }

  std::vector<scan::Input> RowsIn(const table::PartitionedFiles& stored,
                                  const PartitionSet& partitions) const {
    std::vector<scan::Input> found;
    for (const auto& [partition, files] : stored) {
      if (IsIn(partition, partitions)) found.append_range(files.data);
    }
    return found;
  }

  table::PartitionedFiles List(const iceberg::TableMetadata& side, const PartitionSet& partitions) {
    return table::ListPartitions(side, view_.single_position ? nullptr : &partitions,
                                 executor_.stop());
  }

  void Remark(const std::string& text) {
    if (!report_.note.contains(text)) report_.note += (report_.note.empty() ? "" : "; ") + text;
  }

  void ClearSideTables(const PartitionSet& partitions) {
    for (iceberg::TableMetadata& side : plan_.side_tables) {
      const iceberg::SnapshotChange change{
          "delete", {}, FilesIn(List(side, partitions), partitions)};
      if (!change.removed.empty()) side = ChangeSideTable(side, change);
    }
  }

  std::vector<iceberg::DataFile> Recompute(const PartitionSet& partitions, double share) {
    const ProfileStep step("Recompute");
    EncodeKeys(view_, plan_, partitions, encoder_, executor_);
    for (size_t i = 0; i < view_.scans.size(); ++i) {
      const Selection selection(view_, view_.scans[i], plan_.current[i], partitions);
      report_.reads.Add(*view_.scans[i].source, selection.inputs());
    }
    return RecomputeQuery(view_, plan_, partitions, sink_, executor_, share);
  }

  bool BelongsToNoPartition(const plan::Node& rows) const {
    bool is_keyless = true;
    plan::VisitNodes(rows, [&](const plan::Node& node) {
      is_keyless &=
          !node.As<plan::Scan>() || std::ranges::any_of(view_.scans, [&](const auto& scan) {
            return scan.node.get() == &node && !scan.key;
          });
    });
    return is_keyless && !view_.single_position;
  }

  // Rows that all partitions share get their ids when a partition takes them in. If none had to,
  // those that a new partition meets have none.
  void EncodeSharedRows(const Stage& stage, const PartitionSet& partitions, Evaluator& evaluator) {
    for (const plan::Node* join : plan::EncodingJoins(*stage.input())) {
      const plan::NodePtr& left = join->inputs.front();
      if (BelongsToNoPartition(*left) &&
          !std::ranges::includes(plan_.files->StoredPartitions(), partitions)) {
        Encoded(evaluator.workspace(), *join, evaluator.PresentFeed(left));
      }
    }
  }

  // Applies the changes to each stage in turn, or for null builds them. Gives the view's new files.
  std::vector<iceberg::DataFile> RunStages(const SourceChanges* changes,
                                           const PartitionSet& partitions, double share) {
    const DeltaPlan& delta = *view_.delta;
    StepPlacement placement(executor_);
    StepTables tables(view_, plan_, changes, partitions, encoder_, placement, report_.reads);
    Workspace workspace(tables, executor_, delta.first_unused_id);
    const plan::Environment& now = view_.bound.environment;
    Evaluator evaluator(workspace, changes ? view_.EnvironmentAt(changes->clock) : now, now);
    const auto attempt = [&](const Stage& stage, const table::Sink& sink, const auto& stored) {
      if (changes) EncodeSharedRows(stage, partitions, evaluator);
      const Feed change =
          InProfileStep(changes ? "Find the input's change" : "Find the input", [&] {
            return changes ? evaluator.ChangeFeed(stage.input())
                           : evaluator.BuildFeed(stage.input());
          });
      if (changes && WereScattered(tables, evaluator, stage))
        Remark("the delta had to scan most source files");
      if (changes && change.empty()) return std::vector<iceberg::DataFile>();
      const Stage::Run run{
          evaluator, change,
          !changes,  changes ? RowsIn(stored(), partitions) : std::vector<scan::Input>(),
          sink,      share / static_cast<double>(delta.stages.size())};
      if (stage.ScansStored(change)) placement.WillScanKeys(run.stored);
      std::vector<iceberg::DataFile> added = stage.Apply(run);
      if (changes && WereScattered(tables, evaluator, stage) && evaluator.whole_reads().empty())
        report_.whole_reads.insert("the keys to recompute are scattered over most source files");
      return added;
    };
    int stages = 0;
    const auto apply = [&](const Stage& stage, const table::Sink& sink, const auto& stored) {
      const ProfileStep step(StageName(++stages, stage, changes != nullptr));
      return placement.Run([&] { return attempt(stage, sink, stored); },
                           [&] { evaluator.ForgetChanges(); });
    };
    for (size_t i = 0; i < plan_.side_tables.size(); ++i) {
      iceberg::TableMetadata& side = plan_.side_tables[i];
      const Stage& stage = *delta.stages[i];
      NameInProfile(side.location, Format("the state of stage {}", i + 1));
      iceberg::SnapshotChange change{.added = apply(stage, table::Sink(side, stage.hidden()),
                                                    [&] { return List(side, partitions); })};
      if (change.added.empty()) continue;
      change.operation = Label(change);
      report_.state_rows_written += CountRows(change.added, iceberg::FileContent::kData);
      iceberg::TableMetadata next = ChangeSideTable(side, change);
      tables.Advance(i, next);
      side = std::move(next);
    }
    std::vector<iceberg::DataFile> added =
        apply(*delta.stages.back(), sink_, [&]() -> const auto& { return stored_; });
    if (changes) report_.whole_reads.insert_range(evaluator.whole_reads());
    return added;
  }

  const CompiledView& view_;
  RefreshPlan& plan_;
  const table::PartitionedFiles& stored_;
  const table::Sink& sink_;
  work::Executor& executor_;
  Report& report_;
  KeyEncoder encoder_;
};

}  // namespace

std::vector<Step> MakeSteps(const CompiledView& view, const RefreshPlan& plan,
                            const work::Executor& executor) {
  Step left;
  for (const PartitionPlan& work : plan.work) left.push_back(&work);
  const bool is_sized = view.options.partitions_per_commit > 0;
  if (left.empty() || view.ReplacesColumns() || (!is_sized && !plan.is_first_build)) return {left};

  const size_t size =
      is_sized ? view.options.partitions_per_commit : (left.size() - 1) / kFirstBuildSteps + 1;
  std::vector<Step> steps;
  while (!left.empty()) {
    const auto end = left.begin() + static_cast<ptrdiff_t>(std::min(size, left.size()));
    Step& step = steps.emplace_back(left.begin(), end);
    left.erase(left.begin(), end);
    if (is_sized) continue;
    // Building these now saves reading the shared files again.
    const PartitionSet neighbours = Neighbours(plan, step);
    std::erase_if(left, [&](const PartitionPlan* work) {
      const bool joins = neighbours.contains(work->partition);
      if (joins) step.push_back(work);
      return joins;
    });
  }
  if (is_sized || !executor.is_spread() || executor.spreads_everything()) return steps;
  return JoinSmallSteps(steps, plan, executor);
}

iceberg::SnapshotChange RunStep(const CompiledView& view, RefreshPlan& plan, const Step& step,
                                const table::PartitionedFiles& stored, const table::Sink& sink,
                                table::Tables& tables, work::Executor& executor, Report& report) {
  return StepRun(view, plan, stored, sink, tables, executor, report).Run(step);
}

}  // namespace freshet::view
