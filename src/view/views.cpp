#include "view/views.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/random.h"
#include "table/upkeep/upkeep.h"
#include "view/check.h"
#include "view/compiled_view.h"
#include "view/delta/stage.h"
#include "view/dependencies.h"
#include "view/explain.h"
#include "view/partitioning.h"
#include "view/refresh.h"
#include "view/schema.h"

namespace freshet::view {
namespace {

View ViewOf(const catalog::TableEntry& entry) {
  if (entry.kind != catalog::TableKind::kMaterializedView) {
    Fail(ErrorKind::kInvalid, "{}.{} is a {}, not a materialized view", entry.database, entry.name,
         catalog::TableKindName(entry.kind));
  }
  return {entry.id, entry.database, entry.name, ParseDefinition(entry.definition)};
}

[[noreturn]] void FailInactive(const View& view) {
  Fail(ErrorKind::kInvalid,
       "The view {} is inactive. Its rows stay, and ALTER MATERIALIZED VIEW ... ACTIVE resumes its "
       "refreshes. The reason: {}",
       view.FullName(), view.definition.inactive_reason);
}

// Names are resolved at each refresh, so a swap, a rename or a view made anew can close a loop.
void CheckForCycle(catalog::BuiltinCatalog& catalog, const View& view) {
  if (ThroughAllViews(catalog, NamedBy(view.definition))
          .contains(BuiltinName(view.database, view.name))) {
    throw BrokenView("it reads itself, directly or through other views");
  }
}

// Whether the new properties ask for something that not every query allows.
bool DependsOnQuery(const Properties& before, const Properties& after) {
  const Options old = ReadOptions(before), options = ReadOptions(after);
  return (options.mode != old.mode && options.mode == RefreshMode::kIncremental) ||
         options.sources != old.sources || options.partitions != old.partitions;
}

}  // namespace

Views::Views(table::Tables& tables, Budget& budget, std::string spill_folder, table::Upkeep& upkeep)
    : tables_(tables),
      catalogs_(tables.catalogs()),
      budget_(budget),
      spill_folder_(std::move(spill_folder)),
      upkeep_(upkeep),
      triggers_(catalogs_) {}

std::vector<View> Views::List() {
  std::vector<View> views;
  for (const catalog::TableEntry& entry : catalogs_.builtin().Entries()) {
    if (entry.kind == catalog::TableKind::kMaterializedView) views.push_back(ViewOf(entry));
  }
  return views;
}

View Views::Get(const std::string& database, const std::string& name) {
  return ViewOf(catalogs_.builtin().Entry(database, name));
}

View Views::Get(int64_t id) {
  const std::optional<catalog::TableEntry> entry = catalogs_.builtin().FindEntry(id);
  if (!entry) Fail(ErrorKind::kUnknownTable, "The view has been dropped");
  return ViewOf(*entry);
}

std::optional<int64_t> Views::CountRows(int64_t id) {
  try {
    const catalog::TablePtr table = catalogs_.builtin().LoadTable(id);
    const iceberg::Snapshot* snapshot = table->metadata->CurrentSnapshot();
    if (!snapshot) return 0;
    // Exact for our own tables: no row is deleted twice, and no delete outlives its data file.
    return snapshot->Counter("total-records").value_or(0) -
           snapshot->Counter("total-position-deletes").value_or(0);
  } catch (const Error&) {
    return std::nullopt;
  }
}

View Views::Create(const std::string& database, const std::string& name, Definition definition,
                   const sql::Query& query, const std::vector<sql::ViewColumn>& columns) {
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

  const CompiledView compiled({slot.id, database, name, std::move(definition)},
                              std::make_shared<iceberg::TableMetadata>(table), std::move(bound));
  compiled.CheckOptions();
  if (compiled.delta)
    table.last_column_id = iceberg::HighestFieldId(compiled.delta->stages.back()->hidden());

  catalog::Transaction transaction;
  transaction.CreateTable(slot, database, name, std::move(table),
                          SerializeDefinition(compiled.view.definition),
                          catalog::TableKind::kMaterializedView);
  catalogs_.builtin().Commit(std::move(transaction));
  return compiled.view;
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
    CompiledView(view, catalogs_.builtin().LoadTable(view.id)->metadata,
                 RebindView(catalogs_, definition, NowMicros()))
        .CheckOptions();
  }
  catalog::Transaction transaction;
  transaction.SetDefinition(view.id, SerializeDefinition(definition));
  catalogs_.builtin().Commit(std::move(transaction));
  return view;
}

void Views::Rename(const std::vector<std::pair<int64_t, catalog::TableName>>& names) {
  const std::scoped_lock lock(alter_mutex_);
  catalog::Transaction transaction;
  for (const auto& [id, name] : names) transaction.RenameTable(id, name.database, name.name);
  catalogs_.builtin().Commit(std::move(transaction));
}

void Views::Drop(int64_t id) {
  catalog::Transaction transaction;
  transaction.DropTable(id);
  catalogs_.builtin().Commit(std::move(transaction));
}

void Views::CheckRequest(const View& view, const RefreshRequest& request) {
  if (!view.definition.inactive_reason.empty()) FailInactive(view);
  if (std::holds_alternative<std::monostate>(request.partitions)) return;
  ReadPartitionChoice(request.partitions, view.definition.partition_by,
                      *catalogs_.builtin().LoadTable(view.id)->metadata);
}

void Views::Refresh(int64_t id, const RefreshRequest& request, RefreshObserver& observer) {
  const View before = Get(id);
  CheckRequest(before, {});
  const table::Upkeep::Turn turn = upkeep_.TakeTurn(id, observer.stop());
  try {
    CheckForCycle(catalogs_.builtin(), before);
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
