#include "view/views.h"

#include <algorithm>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/random.h"
#include "base/strings.h"
#include "catalog/lake_view.h"
#include "table/index/key_index.h"
#include "table/upkeep/upkeep.h"
#include "view/check.h"
#include "view/compiled_view.h"
#include "view/delta/stage.h"
#include "view/dependencies.h"
#include "view/explain.h"
#include "view/lake/anchor.h"
#include "view/lake/lake_table.h"
#include "view/partitioning.h"
#include "view/planner.h"
#include "view/refresh.h"
#include "view/rewrite/candidates.h"
#include "view/rewrite/rewrite.h"
#include "view/schema.h"

namespace freshet::view {
namespace {

[[noreturn]] void FailInactive(const View& view) {
  Fail(ErrorKind::kInvalid,
       "The view {} is inactive. Its rows stay, and ALTER MATERIALIZED VIEW ... ACTIVE resumes its "
       "refreshes. The reason: {}",
       view.FullName(), view.definition.inactive_reason);
}

// Names are resolved at each refresh, so a swap, a rename or a view made anew can close a loop.
void CheckForCycle(catalog::BuiltinCatalog& catalog, const View& view) {
  if (ThroughAllViews(catalog, NamedBy(view.definition)).contains(view.QualifiedName())) {
    throw BrokenView("it reads itself, directly or through other views");
  }
}

// Whether the new properties ask for something that not every query allows.
bool DependsOnQuery(const Properties& before, const Properties& after) {
  const Options old = ReadOptions(before), options = ReadOptions(after);
  return (options.mode != old.mode && options.mode == RefreshMode::kIncremental) ||
         options.sources != old.sources || options.partitions != old.partitions;
}

// Whether the properties newly ask that queries can be rewritten to the view.
bool DemandsRewrite(const Properties& before, const Properties& after) {
  const auto demands = [](const auto& property) {
    return property.first == "enable_query_rewrite" &&
           EqualsIgnoreCase(Trim(property.second), "true");
  };
  return std::ranges::none_of(before, demands) && std::ranges::any_of(after, demands);
}

std::string EntryDatabaseOf(catalog::Catalogs& catalogs, const std::string& catalog,
                            const std::string& database) {
  if (catalog == catalog::kDefaultCatalog && catalog::IsAnchorDatabase(database))
    catalog::FailUnknownDatabase(catalog, database, catalogs.builtin().ListDatabases());
  catalogs.Get(catalog);  // Throws if there is none.
  return catalog::EntryDatabase(catalog, database);
}

// The side tables lie in the entry's folder, and a view in a lake does not.
void RemoveFromIndex(catalog::Catalogs& catalogs, int64_t id) {
  table::index::KeyIndex* index = table::index::KeyIndex::Current();
  if (index == nullptr || index->bytes() == 0) return;
  try {
    index->RemoveTablesUnder(catalogs.builtin().LoadTable(id)->metadata->location);
    index->RemoveTablesUnder(LoadView(catalogs, id)->metadata->location);
  } catch (const Error& error) {
    Log(LogLevel::kInfo, Format("A dropped view's index is left to expire: {}", error.what()));
  }
}

void DropEntry(catalog::BuiltinCatalog& catalog, int64_t id) {
  catalog::Transaction transaction;
  transaction.DropTable(id);
  catalog.Commit(std::move(transaction));
}

}  // namespace

View ViewOf(const catalog::TableEntry& entry) {
  if (entry.kind != catalog::TableKind::kMaterializedView) {
    Fail(ErrorKind::kInvalid, "{}.{} is a {}, not a materialized view", entry.database, entry.name,
         catalog::TableKindName(entry.kind));
  }
  const auto [owner, database] = catalog::PlaceOf(entry.database);
  return {entry.id, database, entry.name, ParseDefinition(entry.definition), owner};
}

View ViewOf(const catalog::Table& table) {
  return ViewOf(catalog::TableEntry{table.id, catalog::EntryDatabase(table.catalog, table.database),
                                    table.name, "", table.definition, table.kind});
}

Views::Views(table::Tables& tables, Budget& budget, std::string spill_folder, table::Upkeep& upkeep)
    : tables_(tables),
      catalogs_(tables.catalogs()),
      budget_(budget),
      spill_folder_(std::move(spill_folder)),
      upkeep_(upkeep),
      triggers_(catalogs_),
      rewriter_(std::make_shared<rewrite::Rewriter>(catalogs_, budget, spill_folder_)) {}

std::vector<View> Views::List() {
  std::vector<View> views;
  for (const catalog::TableEntry& entry : catalogs_.builtin().Entries()) {
    if (entry.kind == catalog::TableKind::kMaterializedView) views.push_back(ViewOf(entry));
  }
  return views;
}

View Views::Get(const std::string& catalog, const std::string& database, const std::string& name) {
  catalog::BuiltinCatalog& builtin = catalogs_.builtin();
  if (catalog == catalog::kDefaultCatalog) return ViewOf(builtin.Entry(database, name));
  const auto anchor = builtin.FindEntry(catalog::EntryDatabase(catalog, database), name);
  return anchor ? ViewOf(*anchor) : ViewOf(*catalogs_.Get(catalog)->LoadTable(database, name));
}

View Views::Get(int64_t id) {
  const std::optional<catalog::TableEntry> entry = catalogs_.builtin().FindEntry(id);
  if (!entry) Fail(ErrorKind::kUnknownTable, "The view has been dropped");
  return ViewOf(*entry);
}

std::optional<int64_t> Views::CountRows(int64_t id) {
  try {
    const catalog::TablePtr table = catalogs_.builtin().LoadTable(id);
    if (catalog::IsAnchorDatabase(table->database)) return RowsCommitted(*table->metadata);
    const iceberg::Snapshot* snapshot = table->metadata->CurrentSnapshot();
    if (!snapshot) return 0;
    // Exact for our own tables: no row is deleted twice, and no delete outlives its data file.
    return snapshot->Counter("total-records").value_or(0) -
           snapshot->Counter("total-position-deletes").value_or(0);
  } catch (const Error&) {
    return std::nullopt;
  }
}

View Views::Create(View view, const sql::Query& query,
                   const std::vector<sql::ViewColumn>& columns) {
  Definition& definition = view.definition;
  BoundView bound = BindView(catalogs_, definition, query, NowMicros());
  definition.sources = bound.bindings;
  definition.query =
      QualifyTables(definition.query, RebindView(catalogs_, definition, 0).table_names,
                    definition.catalog, definition.database);
  for (const auto& source : bound.sources) definition.created_at.push_back(StateOf(*source));
  definition.fingerprint_seed = static_cast<int64_t>(RandomBits());

  const iceberg::Schema schema = MakeSchema(*bound.query.root, columns);
  const iceberg::PartitionSpec spec = MakePartitionSpec(definition.partition_by, schema);
  const catalog::TableSlot slot = catalogs_.builtin().ReserveTable();
  const iceberg::Properties properties = {{"write.parquet.compression-codec", "zstd"},
                                          {"write.metadata.previous-versions-max", "10"}};
  iceberg::TableMetadata table = iceberg::NewTable(slot.location, schema, spec, properties,
                                                   iceberg::HighestFieldId(schema.fields));
  table.properties = WithSketchTypes(*bound.query.root, table);

  view.id = slot.id;
  const CompiledView compiled(view, std::make_shared<iceberg::TableMetadata>(table),
                              std::move(bound));
  compiled.CheckOptions();
  if (DemandsRewrite({}, definition.properties)) rewrite::CheckRewritable(compiled.bound);
  if (compiled.delta)
    table.last_column_id = iceberg::HighestFieldId(compiled.delta->stages.back()->hidden());

  catalog::Transaction transaction;
  transaction.CreateTable(slot, EntryDatabaseOf(catalogs_, view.catalog, view.database), view.name,
                          std::move(table), SerializeDefinition(definition),
                          catalog::TableKind::kMaterializedView);
  catalogs_.builtin().Commit(std::move(transaction));
  try {
    if (view.IsInLake()) CreateLakeTable(catalogs_, view);
  } catch (const Error& error) {
    // Then the first refresh finds the table, or makes it.
    if (error.kind() == ErrorKind::kOutcomeUnknown) return view;
    DropEntry(catalogs_.builtin(), view.id);
    throw;
  }
  return view;
}

View Views::Alter(int64_t id, const std::function<void(Definition&)>& change) {
  const std::scoped_lock lock(alter_mutex_);
  View view = Get(id);
  Definition& definition = view.definition;
  const Definition old = definition;
  change(definition);
  // These need the sources, which may be out of reach, so other changes do without.
  if (definition.inactive_reason.empty() &&
      (!old.inactive_reason.empty() || DependsOnQuery(old.properties, definition.properties))) {
    CompiledView(view, LoadView(catalogs_, view.id)->metadata,
                 RebindView(catalogs_, definition, NowMicros()))
        .CheckOptions();
  }
  if (DemandsRewrite(old.properties, definition.properties))
    rewrite::CheckRewritable(RebindView(catalogs_, definition, NowMicros()));
  catalog::Transaction transaction;
  transaction.SetDefinition(view.id, SerializeDefinition(definition));
  catalogs_.builtin().Commit(std::move(transaction));
  return view;
}

void Views::Rename(const std::vector<std::pair<int64_t, catalog::TableName>>& names) {
  const std::scoped_lock lock(alter_mutex_);
  catalog::Transaction transaction;
  for (const auto& [id, name] : names) {
    const View view = Get(id);
    transaction.RenameTable(id, EntryDatabaseOf(catalogs_, view.catalog, name.database), name.name);
    if (view.IsInLake()) RenameLakeTable(catalogs_, view, name);
  }
  catalogs_.builtin().Commit(std::move(transaction));
}

void Views::Drop(int64_t id) {
  RemoveFromIndex(catalogs_, id);
  if (const View view = Get(id); view.IsInLake()) DropLakeTable(catalogs_, view);
  DropEntry(catalogs_.builtin(), id);
}

void Views::CheckRequest(const View& view, const RefreshRequest& request) {
  if (!view.definition.inactive_reason.empty()) FailInactive(view);
  if (std::holds_alternative<std::monostate>(request.partitions)) return;
  ReadPartitionChoice(request.partitions, view.definition.partition_by,
                      *LoadView(catalogs_, view.id)->metadata);
}

void Views::Refresh(int64_t id, const RefreshRequest& request, RefreshObserver& observer) {
  const View before = Get(id);
  CheckRequest(before, {});
  const table::Upkeep::Turn turn = upkeep_.TakeTurn(id, observer.stop());
  try {
    CheckForCycle(catalogs_.builtin(), before);
    if (before.IsInLake()) RestoreLakeTable(catalogs_, Get(id), ForcesAll(request));
    const std::vector<SourceBinding> bindings =
        RunRefresh(tables_, budget_, spill_folder_, id, request, observer, *turn);
    if (bindings != before.definition.sources)
      Alter(id, [&](Definition& definition) { definition.sources = bindings; });
  } catch (const BrokenView& error) {
    const View view =
        Alter(id, [&](Definition& definition) { definition.inactive_reason = error.what(); });
    FailInactive(view);
  }
}

std::vector<std::string> Views::Explain(const View& view, const RefreshRequest& request,
                                        const std::stop_token& stop) {
  CheckRequest(view, request);
  CheckForCycle(catalogs_.builtin(), view);
  work::Executor executor(budget_, spill_folder_,
                          {.name = "the EXPLAIN REFRESH of " + view.FullName(), .stop = stop});
  return ExplainRefresh(catalogs_, view, request, executor);
}

std::vector<Finding> Views::Check(const View& view, const std::stop_token& stop) {
  work::Executor executor(budget_, spill_folder_,
                          {.name = "the CHECK of " + view.FullName(), .stop = stop});
  return CheckView(catalogs_, view.id, executor);
}

}  // namespace freshet::view
