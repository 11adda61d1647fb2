#include "view/rewrite/view_state.h"

#include <algorithm>

#include "view/drift.h"
#include "view/lake/audit.h"
#include "view/lookout.h"

namespace freshet::view::rewrite {
namespace {

template <typename Value, typename Compute>
const Value& Remembered(std::mutex& mutex, std::optional<Value>& slot, const Compute& compute) {
  std::unique_lock lock(mutex);
  if (slot) return *slot;
  lock.unlock();
  Value value = compute();
  lock.lock();
  return slot ? *slot : slot.emplace(std::move(value));
}

// A view with one position may list itself as lagging.
void TakeWholeLag(Positions& positions) {
  const auto is_whole = [](const Lagging& group) { return group.partitions.contains(Row()); };
  const auto whole = std::ranges::find_if(positions.lagging, is_whole);
  if (whole == positions.lagging.end()) return;
  positions.head = whole->position;
  positions.lagging.clear();
}

bool HasOnlyNewKeys(const Position& head, const scan::IcebergSource& source) {
  const std::string name = source.FullName();
  return head.dictionaries.contains(name) &&
         HasOnlyGrown(*source.table, *head.FindSource(name), StateOf(source));
}

}  // namespace

ViewState::ViewState(catalog::Catalogs& catalogs, const View& view, const catalog::Table& version,
                     const PinnedTables& sources, const BoundView& bound)
    : positions_(LoadPositions(*version.metadata)) {
  why_unusable_ = Open(catalogs, view, version, sources, bound);
}

std::string ViewState::Open(catalog::Catalogs& catalogs, const View& view,
                            const catalog::Table& version, const PinnedTables& sources,
                            const BoundView& bound) {
  TakeWholeLag(positions_);
  const Position& head = positions_.head;
  if (head.rebuild_reason == kFirstBuild) return "it has never been built";
  if (!head.rebuild_reason.empty()) return "it must be rebuilt, as " + head.rebuild_reason;
  if (!IsAudited(*version.metadata, positions_))
    return "another writer has changed its files since its last refresh";

  const bool reads_clock = bound.with_clock != bound.query.root;
  compiled_.emplace(
      view, version.metadata,
      reads_clock ? RebindView(catalogs, view.definition, head.clock, sources) : bound);
  if (compiled_->schema_change) return "the types of its columns have changed";
  const Position now = compiled_->CurrentPosition();
  if (const std::string how = now.BreakSince(head); !how.empty())
    return "it must be rebuilt, as " + how;
  if (!std::ranges::all_of(now.sources, [&](const auto& s) { return head.FindSource(s.name); }))
    return "it was computed from other tables than its query now reads";

  if (compiled_->single_position) positions_.lagging.clear();
  for (Lagging& group : positions_.lagging) {
    std::string& reason = group.position.rebuild_reason;
    if (reason.empty()) reason = now.BreakSince(group.position);
  }
  return "";
}

bool ViewState::SeemsFresh() const {
  return std::ranges::all_of(compiled_->bound.sources, [&](const auto& source) {
    const SourceState& old = *positions_.head.FindSource(source->FullName());
    return HaveSameRows(*source->table, old, StateOf(*source)) ||
           HasOnlyNewKeys(positions_.head, *source);
  });
}

const Changes& ViewState::ChangesSinceHead(const std::stop_token& stop) const {
  return Remembered(mutex_, changes_, [&] {
    Changes changes;
    for (const auto& source : compiled_->bound.sources) {
      SourceChange change = Diff(*source, stop);
      if (!change.files.empty()) changes[source->FullName()] = std::move(change);
    }
    return changes;
  });
}

// One list serves all scans of the source, as each prunes it again.
SourceChange ViewState::Diff(const scan::IcebergSource& source, const std::stop_token& stop) const {
  const SourceState& old = *positions_.head.FindSource(source.FullName());
  if (old == StateOf(source) || HasOnlyNewKeys(positions_.head, source)) return {};
  std::vector<iceberg::Filter> filters;
  std::set<int> fields;
  for (const ViewScan& scan : compiled_->scans) {
    if (scan.source->FullName() != old.name) continue;
    filters.push_back(scan.filter);
    for (const int column : scan.node->As<plan::Scan>()->source_columns)
      fields.insert(scan.source->fields[column].id);
  }
  const iceberg::TableMetadata& table = *source.table->metadata;
  scan::FileFeed feed = scan::ChangedFiles(
      table, SavedManifests(*compiled_->table).Load(old), old.snapshot_id, source.snapshot,
      {{iceberg::Filter::Or(std::move(filters)), {fields.begin(), fields.end()}, stop},
       NamesTable(compiled_->options.sources.append_only, old.name)});

  const auto has_old_rows = [](const iceberg::FileChange& file) { return file.before.has_value(); };
  SourceChange change{.has_lost_files = std::ranges::any_of(feed.changes, has_old_rows) &&
                                        !scan::MissingFiles(table, feed.changes).empty()};
  for (iceberg::FileChange& file : feed.changes) change.files.push_back({std::move(file)});
  return change;
}

const table::PartitionSet* ViewState::TouchedPartitions(Budget& budget,
                                                        const std::string& spill_folder,
                                                        const std::stop_token& stop) const {
  const std::optional<table::PartitionSet>& touched = Remembered(mutex_, touched_, [&] {
    const std::string name = "a query's look at the changes to " + compiled_->view.FullName();
    work::Executor executor(budget, spill_folder, {.name = name, .stop = stop});
    return Locate(executor);
  });
  return touched ? &*touched : nullptr;
}

std::optional<table::PartitionSet> ViewState::Locate(work::Executor& executor) const {
  Positions before = positions_;
  SourceReads reads;
  RefreshPlan plan;
  plan.positions.head = compiled_->CurrentPosition();
  plan.files = std::make_shared<SourceFiles>(*compiled_,
                                             OpenSideTables(*compiled_, before, /*are_lost=*/false),
                                             executor, reads, /*may_spread=*/false);
  bool touches_all = false;
  const auto all = [&] {
    touches_all = true;
    return table::PartitionSet();
  };
  const Drift drift = FindDrift(*compiled_, {}, before.head, all, plan);
  if (touches_all || !drift.everything.empty()) return std::nullopt;
  table::PartitionSet touched;
  for (const auto& [partition, work] : drift.touched) touched.insert(partition);
  return touched;
}

}  // namespace freshet::view::rewrite
