#include "view/upkeep.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "iceberg/schema_json.h"
#include "view/definition.h"
#include "view/position.h"
#include "view/properties.h"
#include "view/saved_manifests.h"
#include "view/side_tables.h"

namespace freshet::view {
namespace {

constexpr const char* kStateFieldsKey = "freshet.state-fields";

// Partitions that are waiting to be rebuilt may hold state of another layout.
table::PartitionSet AwaitingRebuild(const Positions& positions) {
  table::PartitionSet partitions = positions.retired;
  for (const auto& [position, lagging] : positions.lagging) {
    if (!position.rebuild_reason.empty() || position.signature != positions.head.signature) {
      partitions.insert(lagging.begin(), lagging.end());
    }
  }
  return partitions;
}

// `table` is the view or one of its side tables.
table::Layout LayoutAt(const iceberg::TableMetadata& table, const Positions& positions) {
  const auto fields = table.properties.find(kStateFieldsKey);
  if (fields == table.properties.end() || !positions.head.rebuild_reason.empty()) {
    return {.is_exempt = [](const Row&) { return true; }};
  }
  // The empty tuple stands for all partitions in a view with a single position.
  return {iceberg::ParseSchema(iceberg::ParseJson(fields->second)).fields,
          [exempt = AwaitingRebuild(positions)](const Row& partition) {
            return exempt.contains(partition) || exempt.contains(Row());
          }};
}

class ViewSubject : public table::Subject {
 public:
  ViewSubject(catalog::BuiltinCatalog& catalog, int64_t id) : catalog_(catalog), id_(id) {}

  catalog::TablePtr Load() override { return catalog_.LoadTable(id_); }

  table::Retention RetentionOf(const catalog::Table& view) override {
    return ReadOptions(ParseDefinition(view.definition).properties).retention;
  }

  table::Layout LayoutOf(const catalog::Table& view) override {
    return LayoutAt(*view.metadata, LoadPositions(*view.metadata));
  }

  std::vector<std::unique_ptr<table::Subject>> Parts() override;

  std::unordered_set<std::string> OtherFiles(const catalog::Table& view) override {
    const iceberg::TableMetadata& table = *view.metadata;
    const Positions positions = LoadPositions(table);
    std::unordered_set<std::string> files = SavedManifests(table).FilesOf(positions);
    files.merge(SideTableFiles(positions.side_tables));
    files.insert(PositionFile(table));
    return files;
  }

  std::optional<std::vector<table::TableLock>> LockFiles(const std::stop_token& /*stop*/) override {
    return std::vector<table::TableLock>();
  }

  void Commit(const catalog::TablePtr& base, const table::Rewrite& rewrite,
              work::Executor& executor) override {
    const iceberg::TableMetadata& table = *base->metadata;
    const iceberg::SnapshotChange change{"replace", rewrite.added, rewrite.removed,
                                         rewrite.summary};
    catalog_.CommitTable(*base, WithPositions(table, change, LoadPositions(table)),
                         executor.stop());
  }

  void Alter(const table::Tables::Alteration& alter, const std::stop_token& stop) override {
    const catalog::TablePtr base = Load();
    std::optional<iceberg::TableMetadata> next = alter(*base);
    if (!next) return;
    if (next->current_snapshot_id != base->metadata->current_snapshot_id) {
      next = WithPositions(*next, {.operation = "replace"}, LoadPositions(*base->metadata));
    }
    catalog_.CommitTable(*base, std::move(*next), stop);
  }

 protected:
  catalog::BuiltinCatalog& catalog_;
  const int64_t id_;
};

// Only for compacting. Its new version takes effect by a commit to the view that changes no row.
class SideTableSubject final : public ViewSubject {
 public:
  SideTableSubject(catalog::BuiltinCatalog& catalog, int64_t id, size_t index)
      : ViewSubject(catalog, id), index_(index) {}

  catalog::TablePtr Load() override {
    view_ = ViewSubject::Load();
    positions_ = LoadPositions(*view_->metadata);
    const std::string& file = positions_.side_tables.at(index_);
    return std::make_shared<catalog::Table>(catalog::Table{
        .metadata_location = file,
        .metadata = std::make_shared<iceberg::TableMetadata>(iceberg::ReadMetadata(file))});
  }

  table::Layout LayoutOf(const catalog::Table& side) override {
    return LayoutAt(*side.metadata, positions_);
  }

  void Commit(const catalog::TablePtr& base, const table::Rewrite& rewrite,
              work::Executor& executor) override {
    SideTables next = {
        ChangeSideTable(*base->metadata, {"replace", rewrite.added, rewrite.removed})};
    positions_.side_tables[index_] = SaveSideTables(next).front();
    catalog_.CommitTable(*view_,
                         WithPositions(*view_->metadata, {.operation = "replace"}, positions_),
                         executor.stop());
  }

 private:
  const size_t index_;
  // As of the last Load.
  catalog::TablePtr view_;
  Positions positions_;
};

std::vector<std::unique_ptr<table::Subject>> ViewSubject::Parts() {
  std::vector<std::unique_ptr<table::Subject>> parts(
      LoadPositions(*Load()->metadata).side_tables.size());
  for (size_t i = 0; i < parts.size(); ++i)
    parts[i] = std::make_unique<SideTableSubject>(catalog_, id_, i);
  return parts;
}

}  // namespace

std::unique_ptr<table::Subject> UpkeepSubject(catalog::BuiltinCatalog& catalog, int64_t id) {
  return std::make_unique<ViewSubject>(catalog, id);
}

void NoteStateFields(iceberg::TableMetadata& view, std::span<const iceberg::Field> stored) {
  iceberg::Schema hidden;
  for (const iceberg::Field& field : stored) {
    if (!view.CurrentSchema().FindField(field.id)) hidden.fields.push_back(field);
  }
  view.properties[kStateFieldsKey] = iceberg::PrintSchema(hidden);
}

std::vector<int64_t> SnapshotsRead(catalog::BuiltinCatalog& catalog, const catalog::Table& source) {
  std::vector<int64_t> ids;
  const auto note = [&](const Position& position) {
    for (const SourceState& state : position.sources) {
      if (state.uuid == source.metadata->uuid && state.snapshot_id)
        ids.push_back(*state.snapshot_id);
    }
  };
  for (const catalog::LoadedTable& loaded : catalog.LoadAllTables()) {
    if (!loaded.table || loaded.table->kind != catalog::TableKind::kMaterializedView) continue;
    const Positions positions = LoadPositions(*loaded.table->metadata);
    note(positions.head);
    for (const Lagging& lagging : positions.lagging) note(lagging.position);
  }
  return ids;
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
    catalog.CommitTable(*view, std::move(next), stop);
  }
}

}  // namespace freshet::view
