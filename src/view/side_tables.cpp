#include "view/side_tables.h"

#include "base/error.h"
#include "base/random.h"
#include "iceberg/manifest_list.h"
#include "iceberg/reachable.h"
#include "storage/files.h"
#include "view/compiled_view.h"
#include "view/delta/stage.h"
#include "view/out_of_reach.h"
#include "view/upkeep.h"

namespace freshet::view {
namespace {

iceberg::TableMetadata NewSideTable(const CompiledView& view, const Stage& stage) {
  const std::vector<iceberg::Field>& fields = stage.schema().fields;
  const std::vector<iceberg::PartitionField>& key = view.table->DefaultSpec().fields;
  iceberg::PartitionSpec spec;
  for (size_t i = 0; !view.single_position && i < key.size(); ++i) {
    spec.Add(fields[fields.size() - key.size() + i], key[i].transform);
  }
  return iceberg::NewTable(storage::Child(SideTablesFolder(*view.table), RandomUuid()),
                           stage.schema(), spec, {}, iceberg::HighestFieldId(stage.hidden()));
}

iceberg::TableMetadata LoadSideTable(const std::string& file, const Stage& stage) {
  iceberg::TableMetadata table = iceberg::ReadMetadata(file);
  iceberg::LoadManifests(table, table.CurrentSnapshot());
  // Under one signature, columns can only have been widened.
  if (table.CurrentSchema().fields == stage.schema().fields) return table;
  return iceberg::EvolveSchema(table, stage.schema());
}

void MarkForRebuild(Position& position, const std::string& signature, const std::string& reason) {
  // One with another signature is rebuilt anyway, with a better reason.
  if (position.rebuild_reason.empty() && position.signature == signature) {
    position.rebuild_reason = reason;
  }
}

}  // namespace

SideTables OpenSideTables(const CompiledView& view, Positions& positions, bool are_lost) {
  SideTables tables;
  if (!view.delta || view.delta->stages.size() == 1) return tables;
  const auto stages = std::span(view.delta->stages).first(view.delta->stages.size() - 1);
  const std::string signature = view.Signature();
  const bool has_same_plan = positions.head.signature == signature;
  std::string reason = has_same_plan ? "the view's state is lost or damaged"
                                     : "its state was dropped while the view had another plan";
  if (!are_lost && has_same_plan && positions.side_tables.size() == stages.size()) {
    try {
      for (size_t i = 0; i < stages.size(); ++i) {
        tables.push_back(LoadSideTable(positions.side_tables[i], *stages[i]));
      }
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kIo || IsOutOfReach(error)) throw;
      reason = Format("the view's state cannot be used ({})", error.what());
      tables.clear();
    }
  }
  if (tables.empty()) {
    for (const auto& stage : stages) tables.push_back(NewSideTable(view, *stage));
    MarkForRebuild(positions.head, signature, reason);
    for (Lagging& group : positions.lagging) MarkForRebuild(group.position, signature, reason);
  }
  for (size_t i = 0; i < stages.size(); ++i) NoteStateFields(tables[i], stages[i]->hidden());
  return tables;
}

iceberg::TableMetadata ChangeSideTable(const iceberg::TableMetadata& table,
                                       const iceberg::SnapshotChange& change) {
  iceberg::TableMetadata next = iceberg::BuildSnapshot(table, change).table;
  if (table.current_snapshot_id)
    next = iceberg::ExpireSnapshots(next, {{*table.current_snapshot_id}});
  next.metadata_log.clear();
  return next;
}

std::vector<std::string> SaveSideTables(SideTables& tables) {
  std::vector<std::string> files;
  files.reserve(tables.size());
  for (iceberg::TableMetadata& table : tables) {
    if (table.file_location.empty()) iceberg::WriteMetadata(table);
    files.push_back(table.file_location);
  }
  return files;
}

std::unordered_set<std::string> SideTableFiles(std::span<const std::string> metadata_files) {
  std::unordered_set<std::string> files(metadata_files.begin(), metadata_files.end());
  for (const std::string& file : metadata_files) {
    try {
      const iceberg::TableMetadata table = iceberg::ReadMetadata(file);
      files.merge(iceberg::ReachableFiles(table, table.snapshots));
    } catch (const Error& error) {
      // The table is then of no use, and the next refresh that needs it says so.
      if (error.kind() != ErrorKind::kMissingFile && error.kind() != ErrorKind::kCorrupt) throw;
    }
  }
  return files;
}

std::string SideTablesFolder(const iceberg::TableMetadata& view) {
  return storage::Child(OwnFolder(view), "state");
}

}  // namespace freshet::view
