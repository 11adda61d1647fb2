#include "view/views.h"

#include <algorithm>

#include "base/clock.h"
#include "base/error.h"
#include "base/random.h"
#include "base/strings.h"
#include "view/compiled_view.h"
#include "view/partitioning.h"
#include "view/refresh.h"

namespace freshet::view {
namespace {

View ViewOf(const catalog::TableEntry& entry) {
  return {entry.id, entry.database, entry.name, ParseDefinition(entry.definition)};
}

iceberg::Schema MakeSchema(const plan::Node& root, const std::vector<sql::ViewColumn>& columns) {
  if (!columns.empty() && columns.size() != root.columns.size()) {
    sql::FailAt(columns.front().location, ErrorKind::kInvalid,
                "The view lists {} columns, but its query gives {}", columns.size(),
                root.columns.size());
  }
  iceberg::Schema schema;
  std::set<std::string> names;
  for (size_t i = 0; i < root.columns.size(); ++i) {
    const std::string& name = columns.empty() ? root.columns[i].name : columns[i].name;
    if (!names.insert(ToLower(name)).second) {
      Fail(ErrorKind::kInvalid, "The view has two columns named '{}'. Give one an alias.", name);
    }
    if (name.empty() || name.contains('\0') || ToLower(name).starts_with(kHiddenPrefix)) {
      Fail(ErrorKind::kInvalid, "A column of a view cannot be named '{}'. Give it an alias.", name);
    }
    schema.fields.push_back({.id = static_cast<int>(i) + 1,
                             .name = name,
                             .type = iceberg::StoredType(root.columns[i].type),
                             .doc = columns.empty() ? "" : columns[i].comment});
  }
  return schema;
}

}  // namespace

Views::Views(catalog::Catalogs& catalogs, Budget& budget, std::string spill_folder)
    : catalogs_(catalogs), budget_(budget), spill_folder_(std::move(spill_folder)) {}

std::vector<View> Views::List() {
  std::vector<View> views;
  for (const catalog::TableEntry& entry : catalogs_.builtin().Entries())
    views.push_back(ViewOf(entry));
  return views;
}

View Views::Get(const std::string& database, const std::string& name) {
  return ViewOf(catalogs_.builtin().Entry(database, name));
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
  for (const auto& source : bound.sources) definition.sources.push_back(BindingOf(*source));
  definition.query = QualifyTables(catalogs_, definition);
  definition.fingerprint_seed = static_cast<int64_t>(RandomBits());

  const iceberg::Schema schema = MakeSchema(*bound.query.root, columns);
  const iceberg::PartitionSpec spec = MakePartitionSpec(definition.partition_by, schema);
  const catalog::TableSlot slot = catalogs_.builtin().ReserveTable();
  const iceberg::Properties properties = {{"write.parquet.compression-codec", "zstd"},
                                          {"write.metadata.previous-versions-max", "10"}};
  iceberg::TableMetadata table =
      iceberg::NewTable(slot.location, schema, spec, properties, schema.fields.back().id);

  const CompiledView compiled({slot.id, database, name, std::move(definition)},
                              std::make_shared<iceberg::TableMetadata>(table), std::move(bound));
  compiled.CheckMode();
  if (compiled.delta) table.last_column_id = compiled.delta->hidden().back().id;

  catalog::Transaction transaction;
  transaction.CreateTable(slot, database, name, std::move(table),
                          SerializeDefinition(compiled.view.definition));
  catalogs_.builtin().Commit(std::move(transaction));
  return compiled.view;
}

View Views::Alter(const std::string& database, const std::string& name,
                  const std::function<void(Definition&)>& change) {
  const std::scoped_lock lock(alter_mutex_);
  View view = Get(database, name);
  Definition& definition = view.definition;
  const RefreshMode old_mode = ReadOptions(definition.properties).mode;
  change(definition);
  // Only this needs the sources, which may be out of reach.
  if (const RefreshMode mode = ReadOptions(definition.properties).mode;
      mode != old_mode && mode == RefreshMode::kIncremental) {
    CompiledView(view, catalogs_.builtin().LoadTable(view.id)->metadata,
                 RebindView(catalogs_, definition, NowMicros()))
        .CheckMode();
  }
  catalog::Transaction transaction;
  transaction.SetDefinition(view.id, SerializeDefinition(definition));
  catalogs_.builtin().Commit(std::move(transaction));
  return view;
}

void Views::Drop(int64_t id) {
  catalog::Transaction transaction;
  transaction.DropTable(id);
  catalogs_.builtin().Commit(std::move(transaction));
  const std::scoped_lock lock(leftovers_mutex_);
  may_have_leftovers_.erase(id);
}

void Views::CheckRequest(const View& view, const RefreshRequest& request) {
  if (std::holds_alternative<std::monostate>(request.partitions)) return;
  ReadPartitionChoice(request.partitions, view.definition.partition_by,
                      *catalogs_.builtin().LoadTable(view.id)->metadata);
}

void Views::Refresh(int64_t id, const RefreshRequest& request, RefreshObserver& observer) {
  std::unique_lock lock(leftovers_mutex_);
  bool& may_have_leftovers = may_have_leftovers_.try_emplace(id, true).first->second;
  lock.unlock();
  RunRefresh(catalogs_, budget_, spill_folder_, id, request, observer, may_have_leftovers);
}

}  // namespace freshet::view
