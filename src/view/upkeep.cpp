#include "view/upkeep.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/fault.h"
#include "base/format.h"
#include "table/compaction.h"
#include "table/expiry.h"
#include "view/position.h"
#include "view/saved_manifests.h"

namespace freshet::view {
namespace {

void Commit(catalog::BuiltinCatalog& catalog, const catalog::Table& base,
            iceberg::TableMetadata next, const std::stop_token& stop) {
  catalog::Transaction transaction;
  transaction.SwapTable(base, std::move(next));
  FaultPoint("upkeep.before_commit", stop);
  catalog.Commit(std::move(transaction), stop);
}

}  // namespace

std::string CompactView(catalog::BuiltinCatalog& catalog, int64_t id, const table::Sink& sink,
                        const table::PartitionSet* partitions, work::Executor& executor) {
  const catalog::TablePtr view = catalog.LoadTable(id);
  const iceberg::TableMetadata& table = *view->metadata;
  const std::optional<iceberg::SnapshotChange> change =
      table::Compact(sink, table::ListPartitions(table, partitions, executor.stop()), executor);
  if (!change) return "";
  Commit(catalog, *view, WithPositions(table, *change, LoadPositions(table)), executor.stop());
  return Format("compacted {} files into {}", change->removed.size(), change->added.size());
}

size_t ExpireView(catalog::BuiltinCatalog& catalog, int64_t id, const table::Retention& retention,
                  const std::stop_token& stop) {
  const catalog::TablePtr view = catalog.LoadTable(id);
  const std::vector<int64_t> expired =
      table::ChooseExpired(*view->metadata, retention, NowMillis());
  if (!expired.empty())
    Commit(catalog, *view, iceberg::ExpireSnapshots(*view->metadata, expired), stop);
  return expired.size();
}

void ResetIfUnreadable(catalog::BuiltinCatalog& catalog, int64_t id, const std::stop_token& stop) {
  const catalog::TablePtr view = catalog.LoadTable(id);
  try {
    table::ListPartitions(*view->metadata, nullptr, stop);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kMissingFile && error.kind() != ErrorKind::kCorrupt) throw;
    iceberg::TableMetadata next = iceberg::NextVersion(*view->metadata);
    next.current_snapshot_id.reset();
    next.refs.clear();
    next.snapshots.clear();
    next.snapshot_log.clear();
    Commit(catalog, *view, std::move(next), stop);
  }
}

void SweepView(catalog::BuiltinCatalog& catalog, int64_t id, const std::stop_token& stop) {
  const catalog::TablePtr view = catalog.LoadTable(id);
  const iceberg::TableMetadata& table = *view->metadata;
  std::unordered_set<std::string> keep = SavedManifests(table).FilesOf(LoadPositions(table));
  keep.insert(PositionFile(table));
  table::SweepFiles(catalog, id, std::move(keep), stop);
}

}  // namespace freshet::view
