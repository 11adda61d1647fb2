#include "view/source_files.h"

#include <algorithm>
#include <utility>

#include "iceberg/pruning.h"
#include "plan/calls.h"
#include "scan/pruning.h"
#include "view/dictionaries.h"

namespace freshet::view {
namespace {

// Keeps every file of the scan that has rows for these partitions.
iceberg::Filter Covering(const CompiledView& view, const ViewScan& scan,
                         const table::PartitionSet& partitions) {
  plan::NodePtr filtered = scan.node;
  for (size_t i = 0; i < scan.key->size(); ++i) {
    const plan::ExprPtr& part = (*scan.key)[i];
    const iceberg::ColumnRange range = table::SourceRangeOf(*view.table, i, partitions);
    const iceberg::Field& column =
        *view.table->FindField(view.table->DefaultSpec().fields[i].source_id);
    const Type type = *iceberg::SqlType(column);
    if (!range.lower || !range.upper || part->type.kind != type.kind) continue;
    plan::ExprPtr condition = plan::MakeCall(
        "and", {plan::MakeCall(">=", {part, plan::MakeLiteral(*range.lower, type)}),
                plan::MakeCall("<=", {part, plan::MakeLiteral(*range.upper, type)})});
    if (range.may_have_null)
      condition = plan::MakeCall("or", {condition, plan::MakeCall("is_null", {part})});
    filtered = plan::MakeFilter(filtered, condition);
  }
  return scan::PruningFilter(*filtered, *scan.node);
}

}  // namespace

Tables::Size SizeOfTable(const iceberg::ManifestSet& state) {
  // A manifest that does not count its entries is taken to have plenty.
  constexpr int64_t kUncounted = 1'000'000;
  Tables::Size size;
  for (const iceberg::ManifestFile& manifest : state.manifests) {
    const int64_t rows =
        manifest.added_rows.value_or(kUncounted) + manifest.existing_rows.value_or(0);
    const bool is_data = manifest.content == iceberg::ManifestContent::kData;
    size.rows += is_data ? rows : -rows;
    if (is_data) size.files += manifest.LiveFiles().value_or(kUncounted);
  }
  size.rows = std::max<int64_t>(size.rows, 0);
  return size;
}

SourceFiles::SourceFiles(const CompiledView& view, SideTables side_tables, work::Executor& executor,
                         SourceReads& reads, bool may_spread)
    : view_(view),
      side_tables_(std::move(side_tables)),
      executor_(executor),
      reads_(reads),
      may_spread_(may_spread),
      stop_(executor.stop()),
      saved_(*view.table),
      locator_(view, executor, reads, may_spread) {}

const iceberg::ManifestSet& SourceFiles::Manifests(const scan::IcebergSource& source) {
  const std::string name = source.FullName();
  if (!manifests_.contains(name))
    manifests_.emplace(name, iceberg::LoadManifests(*source.table->metadata, source.snapshot));
  return manifests_.at(name);
}

void SourceFiles::Advance(const scan::IcebergSource& next, const Position& head) {
  advanced_.push_back(next.table);
  manifests_.erase(next.FullName());
  saved_.Save(StateOf(next), Manifests(next), {head});
}

bool SourceFiles::OnlyGainsRows(const ViewScan& scan,
                                std::span<const iceberg::FileChange> changes) {
  std::vector<scan::Input> inputs;
  inputs.reserve(changes.size());
  for (const iceberg::FileChange& change : changes) inputs.push_back({change});
  if (scan::Batch::All(inputs).OnlyAdds()) return true;
  reads_.Add(*scan.source, inputs);
  if (may_spread_) executor_.Place(inputs);
  return view::OnlyGainsRows(*scan.node, inputs, executor_);
}

iceberg::ScanOptions SourceFiles::OptionsFor(const ViewScan& scan,
                                             const table::PartitionSet* partitions) const {
  iceberg::ScanOptions options{.filter = scan.filter,
                               .keep_stats = locator_.KeyFields(scan),
                               .stop = stop_,
                               .is_brief = true};
  if (partitions && scan.key) {
    options.filter = iceberg::Filter::And({options.filter, Covering(view_, scan, *partitions)});
  }
  return options;
}

std::vector<LocatedFile> SourceFiles::Infer(const ViewScan& scan,
                                            std::vector<iceberg::ScanTask> tasks) {
  std::vector<iceberg::FileChange> files;
  files.reserve(tasks.size());
  for (iceberg::ScanTask& task : std::exchange(tasks, {})) {
    files.push_back({.file = std::move(task.file), .after = std::move(task.deletes)});
  }
  return locator_.Infer(scan, std::move(files));
}

scan::FileFeed SourceFiles::Diff(const ViewScan& scan, const SourceState& old) {
  return scan::ChangedFiles(
      *scan.source->table->metadata, saved_.Load(old), old.snapshot_id, scan.source->snapshot,
      {OptionsFor(scan), NamesTable(view_.options.sources.append_only, old.name)});
}

std::shared_ptr<const table::PartitionSet> SourceFiles::MayFeed(
    const ViewScan& scan, const iceberg::DataFile& file,
    const table::PartitionSet& candidates) const {
  auto fed = std::make_shared<table::PartitionSet>(candidates);
  std::erase_if(*fed, [&](const Row& partition) {
    return !iceberg::MayMatch(*scan.source->table->metadata, file,
                              Covering(view_, scan, {partition}));
  });
  return fed;
}

const table::PartitionSet& SourceFiles::StoredPartitions() {
  if (stored_) return *stored_;
  table::PartitionSet stored;
  const auto add = [&](const iceberg::TableMetadata& table) {
    for (const auto& [partition, files] : table::ListPartitions(table, nullptr, stop_))
      stored.insert(partition);
  };
  add(*view_.table);
  if (!view_.single_position) std::ranges::for_each(side_tables_, add);
  return stored_.emplace(std::move(stored));
}

std::vector<LocatedFile> SourceFiles::Current(const ViewScan& scan,
                                              const table::PartitionSet* partitions,
                                              const iceberg::Filter& filter) {
  iceberg::ScanOptions options = OptionsFor(scan, partitions);
  options.filter = iceberg::Filter::And({options.filter, filter});
  return Infer(scan,
               iceberg::PlanScan(*scan.source->table->metadata, Manifests(*scan.source), options));
}

void SourceFiles::VisitCurrent(const ViewScan& scan, const table::PartitionSet* partitions,
                               const std::function<void(std::vector<LocatedFile>)>& visit) {
  iceberg::PlanScanInParts(
      *scan.source->table->metadata, Manifests(*scan.source), OptionsFor(scan, partitions),
      [&](std::vector<iceberg::ScanTask> tasks) { visit(Infer(scan, std::move(tasks))); });
}

const table::PartitionSet& SourceFiles::AllPartitions() {
  if (all_) return *all_;
  if (view_.single_position) return all_.emplace(table::PartitionSet{Row()});
  table::PartitionSet all = StoredPartitions();
  for (const ViewScan& scan : view_.scans) {
    if (!scan.key) continue;
    VisitCurrent(scan, nullptr, [&](std::vector<LocatedFile> files) {
      locator_.Discover(scan, files);
      for (const LocatedFile& file : files)
        all.insert(file.partitions->begin(), file.partitions->end());
    });
  }
  return all_.emplace(std::move(all));
}

void SourceFiles::SaveManifests(const Positions& committed) {
  for (const auto& source : view_.bound.sources)
    saved_.Save(StateOf(*source), Manifests(*source), committed);
}

}  // namespace freshet::view
