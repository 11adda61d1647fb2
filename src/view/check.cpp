#include "view/check.h"

#include <algorithm>
#include <ranges>

#include "base/clock.h"
#include "base/fault.h"
#include "base/strings.h"
#include "plan/dictionaries.h"
#include "view/check_query.h"
#include "view/check_rows.h"
#include "view/lake/lake_table.h"
#include "view/partitioning.h"
#include "view/wording.h"

namespace freshet::view {
namespace {

constexpr size_t kMostExamples = 100;
constexpr const char* kEstimates = "approximate percentiles, which vary with the order of rows";

class Check {
 public:
  Check(catalog::Catalogs& catalogs, int64_t id, work::Executor& executor)
      : catalogs_(catalogs),
        executor_(executor),
        table_(LoadView(catalogs, id)),
        view_(ViewOf(*table_)),
        latest_(RebindView(catalogs, view_.definition, NowMicros())) {
    // A pinned version keeps the snapshots that it has, after the view has moved on from them.
    for (const auto& source : latest_.sources) pins_[source->FullName()] = source->table;
  }

  std::vector<Finding> Run() {
    const Positions positions = LoadPositions(*table_->metadata);
    stored_ = table::ListPartitions(*table_->metadata, nullptr, executor_.stop());
    FaultPoint("check.pinned", executor_.stop());
    PartitionScope rest{positions.retired, /*is_complement=*/true};
    for (const Lagging& group : positions.lagging) {
      // The empty tuple stands for all partitions in a view with a single position.
      if (group.partitions.contains(Row())) {
        Examine(group.position, {.is_complement = true});
        return Findings();
      }
      Examine(group.position, {group.partitions});
      rest.listed.insert_range(group.partitions);
    }
    Examine(positions.head, rest);
    return Findings();
  }

 private:
  void Examine(const Position& position, const PartitionScope& scope) {
    if (position.rebuild_reason == kFirstBuild) return Skip(scope, "never built");
    if (!position.rebuild_reason.empty()) return SkipUntilRebuilt(scope, position.rebuild_reason);
    const CompiledView view(view_, table_->metadata,
                            RebindView(catalogs_, view_.definition, position.clock, pins_));
    if (!view.bound.unrepeatable.empty())
      return Skip(scope, "the query has " + view.bound.unrepeatable);
    if (!view.options.sources.excluded_from_refresh.empty())
      return Skip(scope, "under excluded_refresh_tables, it is not known which rows were read");
    if (const std::string reason = view.CurrentPosition().BreakSince(position); !reason.empty()) {
      return SkipUntilRebuilt(scope, reason);
    }

    table::Exchange expected(executor_);
    try {
      RunQueryAt(view, position, scope, executor_, expected);
    } catch (const Error& error) {
      if (plan::IsMissingKey(error))
        return Skip(scope, Format("a dictionary lacks a key ({})", error.what()));
      if (error.kind() != ErrorKind::kMissingFile && error.kind() != ErrorKind::kCorrupt) throw;
      return Skip(
          scope, Format("files of the snapshots last read are gone or damaged ({})", error.what()));
    }
    Compare(view, scope, expected);
  }

  void Compare(const CompiledView& view, const PartitionScope& scope,
               const table::Exchange& expected) {
    std::vector<scan::Input> stored;
    for (const auto& [partition, files] : stored_) {
      if (scope.Contains(partition)) stored.append_range(files.data);
    }
    const auto compare = [&](const std::vector<Match>& matches) {
      return CompareRows(*view.table, expected, stored, matches,
                         kMostExamples - differences_.examples.size(), executor_);
    };
    std::vector<Match> matches = MatchOfColumns(*view.bound.query.root);
    RowDifferences found = compare(matches);
    const Estimates estimates = FindEstimates(*view.bound.query.root);
    if (found.missing + found.extra > 0 && estimates.decide_rows)
      return Skip(scope, Format("which rows there are rests on {}", kEstimates));
    if (found.missing + found.extra > 0 && !estimates.columns.empty()) {
      for (const size_t column : estimates.columns) matches[column] = Match::kNone;
      found = compare(matches);
      const auto name = [&](size_t i) { return view.table->CurrentSchema().fields[i].name; };
      Skip(scope,
           Format("the values of {} rest on {}", Join(estimates.columns, ", ", name), kEstimates));
    }
    compared_ += expected.Rows();
    differences_.missing += found.missing;
    differences_.extra += found.extra;
    differences_.examples.append_range(found.examples);
  }

  void SkipUntilRebuilt(const PartitionScope& scope, const std::string& reason) {
    Skip(scope, "to be rebuilt, as " + reason);
  }

  void Skip(const PartitionScope& scope, const std::string& reason) {
    std::vector<std::string> names;
    for (const Row& partition : scope.listed | std::views::reverse)
      names.push_back(PartitionName(*table_->metadata, partition));
    std::string what = names.empty() ? "The whole view" : "The other partitions";
    if (!scope.is_complement) what = DescribePartitions(names);
    skipped_.push_back({"NOT CHECKED", std::nullopt, Format("{}: {}", what, reason)});
  }

  Finding Verdict() const {
    const auto& [missing, extra, examples] = differences_;
    if (missing + extra == 0) {
      return {skipped_.empty() ? "OK" : "INCOMPLETE", compared_,
              Format("{} compared, with no difference{}", Counted(compared_, "row"),
                     skipped_.empty() ? "" : ", but not all could be checked")};
    }
    int64_t shown = 0;
    for (const RowDifferences::Example& example : examples) shown += std::abs(example.copies);
    return {"DIFFERENT", missing + extra,
            Format("The query gives {}. The view lacks {} of them, and has {} extra{}",
                   Counted(compared_, "row"), missing, extra,
                   shown < missing + extra ? Format(". The first {} follow", shown) : "")};
  }

  std::vector<Finding> Findings() const {
    std::vector<Finding> findings = {Verdict()};
    findings.append_range(skipped_);
    for (const auto& [copies, text] : differences_.examples)
      findings.push_back({copies > 0 ? "MISSING" : "EXTRA", std::abs(copies), text});
    return findings;
  }

  catalog::Catalogs& catalogs_;
  work::Executor& executor_;
  const catalog::TablePtr table_;
  const View view_;
  const BoundView latest_;
  PinnedTables pins_;
  table::PartitionedFiles stored_;
  int64_t compared_ = 0;
  RowDifferences differences_;
  std::vector<Finding> skipped_;
};

}  // namespace

std::vector<Finding> CheckView(catalog::Catalogs& catalogs, int64_t view_id,
                               work::Executor& executor) {
  return Check(catalogs, view_id, executor).Run();
}

}  // namespace freshet::view
