#include "statements/run_snapshots.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "catalog/catalogs.h"
#include "catalog/names.h"
#include "statements/context.h"
#include "view/dependencies.h"
#include "view/lake/lake_table.h"
#include "view/position.h"
#include "view/views.h"

namespace freshet::statements {
namespace {

std::string KeyOf(const FullName& name) {
  return Format("{}.{}.{}", name.catalog, name.database, name.name);
}

catalog::TablePtr LoadLatest(catalog::Catalogs& catalogs, const FullName& name) {
  return catalogs.Get(name.catalog)->LoadTable(name.database, name.name);
}

// By table: the snapshots at which the materialized views among `names` stand.
std::map<std::string, std::vector<int64_t>> ConsumedBy(catalog::Catalogs& catalogs,
                                                       const std::set<std::string>& names) {
  std::map<std::string, std::vector<int64_t>> consumed;
  for (const std::string& name : names) {
    const auto entry = view::FindEntry(catalogs.builtin(), name);
    if (!entry || entry->kind != catalog::TableKind::kMaterializedView) continue;
    try {
      const view::Positions at =
          view::LoadPositions(*view::LoadView(catalogs, entry->id)->metadata);
      for (const view::SourceState& source : at.head.sources) {
        if (source.snapshot_id) consumed[source.name].push_back(*source.snapshot_id);
      }
    } catch (const Error&) {
      continue;  // The refresh reports the damage, or with FORCE repairs it.
    }
  }
  return consumed;
}

}  // namespace

RunSnapshots::RunSnapshots(catalog::Catalogs& catalogs)
    : catalogs_(catalogs),
      subscription_(catalogs.Listen([this](const auto& event) { OnCommit(event); })) {}

catalog::TablePtr RunSnapshots::Load(const FullName& name) {
  return Load(KeyOf(name), [&] { return LoadLatest(catalogs_, name); });
}

catalog::TablePtr RunSnapshots::Load(const std::string& key,
                                     const std::function<catalog::TablePtr()>& open) {
  if (catalog::TablePtr pinned = Find(key)) return pinned;
  const catalog::TablePtr table = open();
  if (const auto& snapshot = table->metadata->current_snapshot_id) seen_.emplace(key, *snapshot);
  const std::scoped_lock lock(mutex_);
  return pins_[key] = table;
}

catalog::TablePtr RunSnapshots::LoadTarget(const FullName& name) {
  catalog::TablePtr pinned = Find(KeyOf(name));
  if (!pinned) return LoadLatest(catalogs_, name);
  const std::scoped_lock lock(mutex_);
  targets_.insert(KeyOf(name));
  return pinned;
}

void RunSnapshots::EndStatement() {
  const std::scoped_lock lock(mutex_);
  targets_.clear();
}

view::PinnedTables RunSnapshots::PinsFor(const view::View& view) {
  catalog::BuiltinCatalog& builtin = catalogs_.builtin();
  const std::set<std::string> own =
      view::ThroughLogicalViews(builtin, view::NamedBy(view.definition));
  const std::set<std::string> names = view::ThroughAllViews(builtin, {view.QualifiedName()});
  auto consumed = ConsumedBy(catalogs_, names);
  view::PinnedTables pins;
  for (const std::string& name : names) {
    // A lake view is read as it is by then, like any other view.
    if (view::IsBuiltinName(name) || view::FindEntry(builtin, name)) continue;
    const auto [owner, table] = view::SplitName(name);
    try {
      pins.emplace(name, NotBefore(catalogs_, Load({owner, table.database, table.name}),
                                   std::move(consumed[name])));
    } catch (const Error& error) {
      // The refresh says what a missing table means, and may not need those of other views. One
      // that it does need, it might load after all, but not for the rest of the run.
      if (!catalog::IsUnknownName(error) && own.contains(name)) throw;
    }
  }
  return pins;
}

catalog::TablePtr RunSnapshots::Find(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  const auto found = pins_.find(key);
  return found == pins_.end() ? nullptr : found->second;
}

void RunSnapshots::OnCommit(const catalog::CommitEvent& event) {
  const std::string name = KeyOf({event.catalog, event.database, event.name});
  const std::scoped_lock lock(mutex_);
  // Appends are grouped, so another thread may commit the run's rows.
  if (std::this_thread::get_id() != thread_ && !targets_.contains(name)) return;
  pins_.erase(name);
  pins_.erase(KeyOf({event.catalog, event.old_database, event.old_name}));
}

catalog::TablePtr NotBefore(catalog::Catalogs& catalogs, const catalog::TablePtr& table,
                            std::vector<int64_t> consumed) {
  // An expired snapshot never comes back, so one that only the latest version has is newer.
  std::erase_if(consumed, [&](int64_t id) { return table->metadata->FindSnapshot(id) != nullptr; });
  if (consumed.empty()) return table;
  catalog::TablePtr latest = LoadLatest(catalogs, {table->catalog, table->database, table->name});
  const auto order = [](const iceberg::Snapshot* snapshot) {
    return std::pair(snapshot->sequence_number, snapshot->timestamp_ms);
  };
  const iceberg::Snapshot* newest = nullptr;
  for (const int64_t id : consumed) {
    const iceberg::Snapshot* snapshot = latest->metadata->FindSnapshot(id);
    if (snapshot && (!newest || order(snapshot) > order(newest))) newest = snapshot;
  }
  if (!newest) return table;
  if (newest == latest->metadata->CurrentSnapshot()) return latest;

  auto metadata = std::make_shared<iceberg::TableMetadata>(*latest->metadata);
  metadata->current_snapshot_id = newest->id;
  auto earlier = std::make_shared<catalog::Table>(*latest);
  earlier->metadata = std::move(metadata);
  return earlier;
}

}  // namespace freshet::statements
