#include "view/lake/lake_table.h"

#include <algorithm>
#include <utility>

#include "base/fault.h"
#include "base/log.h"
#include "base/strings.h"
#include "catalog/lake_view.h"
#include "catalog/names.h"
#include "iceberg/manifest_list.h"
#include "iceberg/purge.h"
#include "iceberg/table_properties.h"
#include "scan/declared_types.h"
#include "storage/files.h"
#include "table/write/external_commit.h"
#include "view/binding.h"
#include "view/lake/anchor.h"
#include "view/lake/state_columns.h"

namespace freshet::view {
namespace {

using catalog::LakeView;
using iceberg::TableMetadata;

// Null if there is none.
catalog::TablePtr FindTable(catalog::Catalogs& catalogs, const std::string& catalog,
                            const catalog::TableName& name) {
  try {
    return catalogs.GetPlain(catalog)->LoadTable(name.database, name.name);
  } catch (const Error& error) {
    if (!catalog::IsUnknownName(error)) throw;
    return nullptr;
  }
}

bool IsTableOf(catalog::Catalogs& catalogs, const View& view, const catalog::TablePtr& table) {
  return table && catalog::ShowAsView(table, catalogs.builtin().LoadTable(view.id));
}

// What others have done to the table that no rebuild would undo, or "".
std::string FindAlteration(const TableMetadata& table, const TableMetadata& anchor) {
  const auto names = [](const TableMetadata& of) {
    return Join(of.CurrentSchema().fields, ", ", [](const auto& field) { return field.name; });
  };
  if (names(table) != names(anchor))
    return Format("changed its columns from ({}) to ({})", names(anchor), names(table));
  const auto key = [](const iceberg::PartitionField& field) {
    return std::pair(field.source_id, field.transform);
  };
  if (!std::ranges::equal(table.DefaultSpec().fields, anchor.DefaultSpec().fields, {}, key, key))
    return "changed its partitioning";
  if (table.format_version != anchor.format_version)
    return Format("changed its format version to {}", table.format_version);
  const auto is_stray = [&](const iceberg::ManifestFile& manifest) {
    return manifest.spec_id != table.default_spec_id && manifest.LiveFiles() != 0;
  };
  const bool has_strays =
      table.specs.size() > 1 &&
      std::ranges::any_of(iceberg::LoadManifests(table, table.CurrentSnapshot()).manifests,
                          is_stray);
  return has_strays ? "added files that are partitioned in another way" : "";
}

catalog::TablePtr Show(const View& view, catalog::TablePtr stored, catalog::TablePtr anchor) {
  const auto shown = catalog::ShowAsView(std::move(stored), std::move(anchor));
  if (!shown) {
    Fail(ErrorKind::kInvalid,
         "The table {} is no longer the view's: another has taken its name, or its property '{}' "
         "has changed. Freshet leaves it alone. Once it is out of the way, REFRESH ... FORCE "
         "builds the view again",
         view.FullName(), catalog::kAnchorKey);
  }
  auto checked = std::make_shared<LakeView>(*shown);
  checked->metadata = WithoutLostState(shown->metadata, *shown->stored->metadata);
  return checked;
}

// The manifests of a snapshot that will never be committed.
void DiscardSnapshot(const TableMetadata& table) {
  const iceberg::Snapshot& snapshot = *table.CurrentSnapshot();
  try {
    for (const auto& manifest : iceberg::LoadManifests(table, &snapshot).manifests) {
      if (manifest.added_snapshot_id == snapshot.id) storage::TryRemove(manifest.path);
    }
  } catch (const Error&) {
    return;  // They are orphans, which the catalog's own upkeep finds.
  }
  storage::TryRemove(snapshot.manifest_list);
}

}  // namespace

catalog::TablePtr LoadView(catalog::Catalogs& catalogs, int64_t id) {
  catalog::TablePtr anchor = catalogs.builtin().LoadTable(id);
  if (!catalog::IsAnchorDatabase(anchor->database)) return anchor;
  const View view = ViewOf(*anchor);
  catalogs.GetPlain(view.catalog);  // Throws if it has been dropped.
  catalog::TablePtr stored = FindTable(catalogs, view.catalog, {view.database, view.name});
  if (!stored) {
    Fail(ErrorKind::kUnknownTable,
         "The table of the view {} is gone from its catalog. REFRESH ... FORCE builds it again",
         view.FullName());
  }
  catalog::TablePtr table = Show(view, std::move(stored), anchor);
  if (const std::string how = FindAlteration(*table->metadata, *anchor->metadata); !how.empty())
    throw BrokenView("another writer " + how);
  return table;
}

catalog::TablePtr CommitToLake(catalog::Catalogs& catalogs, const catalog::Table& base,
                               TableMetadata next, const Positions& positions,
                               catalog::Transaction transaction, const std::stop_token& stop) {
  const View view = ViewOf(base);
  const catalog::Table& stored = *static_cast<const LakeView&>(base).stored;
  next = WithStateColumns(std::move(next), *stored.metadata);
  AnnounceCommit(catalogs.builtin(), view.id, *base.metadata, next, positions, stop);
  FaultPoint("lake_view.announced", stop);
  catalog::TablePtr committed =
      table::SwapExternal(*catalogs.GetPlain(view.catalog), stored, next, stop);
  if (!committed) {
    DiscardSnapshot(next);
    throw ViewChanged(view.FullName());
  }
  try {
    FaultPoint("lake_view.committed", {});
    return Show(
        view, std::move(committed),
        ConfirmCommit(catalogs.builtin(), view.id, next, positions, std::move(transaction)));
  } catch (const Error& error) {
    // Never as a conflict, after which the caller would remove the commit's files.
    Fail(ErrorKind::kIo, "The commit to {} took effect, but could not be recorded: {}",
         view.FullName(), error.what());
  }
}

void ExpireInLake(catalog::Catalogs& catalogs, const catalog::Table& base, TableMetadata next,
                  const std::stop_token& stop) {
  const catalog::Table& stored = *static_cast<const LakeView&>(base).stored;
  if (!iceberg::Flag(*stored.metadata, "gc.enabled", true)) {
    Fail(ErrorKind::kInvalid,
         "No snapshot of {} may expire, since its property gc.enabled is false",
         ViewOf(base).FullName());
  }
  next.schemas = stored.metadata->schemas;
  next.properties = stored.metadata->properties;
  const catalog::TablePtr committed =
      catalogs.GetPlain(base.catalog)->CommitTable(stored, std::move(next), stop);
  iceberg::PurgeExpired(*stored.metadata, *committed->metadata);
}

void CreateLakeTable(catalog::Catalogs& catalogs, const View& view) {
  const catalog::TablePtr table = catalogs.builtin().LoadTable(view.id);
  const TableMetadata& anchor = *table->metadata;
  iceberg::Properties properties = {{"write.parquet.compression-codec", "zstd"},
                                    {"write.metadata.delete-after-commit.enabled", "true"},
                                    {catalog::kAnchorKey, anchor.uuid}};
  if (!view.definition.comment.empty()) properties["comment"] = view.definition.comment;
  scan::DeclaredTypes(anchor.properties).Write(properties);
  const iceberg::Schema& schema = anchor.CurrentSchema();
  const std::shared_ptr<catalog::Catalog> lake = catalogs.GetPlain(view.catalog);
  const TableMetadata staged =
      lake->StageTable(view.database, view.name,
                       iceberg::NewTable("", schema, anchor.DefaultSpec(), properties,
                                         iceberg::HighestFieldId(schema.fields)));
  try {
    lake->CreateTable(view.database, view.name, staged);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kOutcomeUnknown)
      lake->AbandonTable(view.database, view.name, staged);
    throw;
  }
}

void RestoreLakeTable(catalog::Catalogs& catalogs, const View& view, bool is_forced) {
  if (!is_forced && !PossiblePositions(*catalogs.builtin().LoadTable(view.id)->metadata).empty())
    return;
  if (!FindTable(catalogs, view.catalog, {view.database, view.name}))
    CreateLakeTable(catalogs, view);
}

void RenameLakeTable(catalog::Catalogs& catalogs, const View& view,
                     const catalog::TableName& name) {
  if (catalogs.builtin().FindEntry(catalog::EntryDatabase(view.catalog, name.database),
                                   name.name)) {
    Fail(ErrorKind::kAlreadyExists, "The view {}.{}.{} already exists", view.catalog, name.database,
         name.name);
  }
  if (IsTableOf(catalogs, view, FindTable(catalogs, view.catalog, name))) return;
  const std::shared_ptr<catalog::Catalog> lake = catalogs.GetPlain(view.catalog);
  // Throws if the table is another's.
  Show(view, lake->LoadTable(view.database, view.name), catalogs.builtin().LoadTable(view.id));
  lake->RenameTable(view.database, view.name, name.database, name.name);
}

void DropLakeTable(catalog::Catalogs& catalogs, const View& view) {
  catalog::TablePtr table;
  try {
    table = FindTable(catalogs, view.catalog, {view.database, view.name});
    if (!IsTableOf(catalogs, view, table)) return;
  } catch (const Error& error) {
    // Nothing tells whose a damaged table is. DROP TABLE removes it once the view is gone.
    if (error.kind() != ErrorKind::kMissingFile && error.kind() != ErrorKind::kCorrupt) throw;
    return;
  }
  const std::shared_ptr<catalog::Catalog> lake = catalogs.GetPlain(view.catalog);
  const bool purges = iceberg::Flag(*table->metadata, "gc.enabled", true);
  try {
    lake->DropTable(view.database, view.name, purges);
  } catch (const Error& error) {
    // Polaris may forbid purging to those who may drop.
    if (!purges || error.kind() != ErrorKind::kDenied) throw;
    lake->DropTable(view.database, view.name, /*purge=*/false);
    Log(LogLevel::kWarning,
        Format("The files of the dropped view {} stay: {}", view.FullName(), error.what()));
  }
}

}  // namespace freshet::view
