#include "statements/table_statements.h"

#include <algorithm>
#include <mutex>

#include "base/strings.h"
#include "catalog/catalogs.h"
#include "catalog/names.h"
#include "statements/describe.h"
#include "statements/writing.h"
#include "table/definition/alter.h"
#include "table/definition/partitioning.h"
#include "table/dml/remove_where.h"
#include "table/load/loads.h"
#include "table/write/expressions.h"
#include "table/write/removal.h"

namespace freshet::statements {
namespace {

using catalog::TableKind;

// Held from looking up a native table's name until it is changed, so that swaps do not cross.
std::mutex& NamesMutex() {
  static std::mutex mutex;
  return mutex;
}

// What to say instead of a table's statement, for a materialized and for a logical view.
struct Instead {
  const char *materialized, *logical;
};
constexpr Instead kDrop{"DROP MATERIALIZED VIEW", "DROP VIEW"};
constexpr Instead kAlter{"ALTER MATERIALIZED VIEW", "ALTER VIEW"};
constexpr Instead kTruncate{"REFRESH MATERIALIZED VIEW", "TRUNCATE on the tables that it reads"};

catalog::TableEntry FindNative(const Context& context, const FullName& name, Instead instead) {
  catalog::TableEntry entry = context.service.catalogs().builtin().Entry(name.database, name.name);
  if (entry.kind == TableKind::kTable) return entry;
  if (entry.kind == TableKind::kStream) {
    Fail(ErrorKind::kInvalid, "'{}.{}' is a stream, not a table. DROP STREAM removes it",
         name.database, name.name);
  }
  Fail(ErrorKind::kInvalid, "'{}.{}' is a {}, not a table. Use {}", name.database, name.name,
       catalog::TableKindName(entry.kind),
       entry.kind == TableKind::kLogicalView ? instead.logical : instead.materialized);
}

FullName Qualify(const Context& context, const sql::Name& name) {
  FullName full = context.QualifyTable(name.parts);
  if (IsInformationSchema(full.database)) {
    Fail(ErrorKind::kInvalid, "The tables of {} cannot be changed", kInformationSchema);
  }
  return full;
}

catalog::TablePtr LoadToChange(const Context& context, const sql::Name& name, Instead instead) {
  const FullName full = Qualify(context, name);
  if (full.catalog == catalog::kDefaultCatalog) {
    return context.service.catalogs().builtin().LoadTable(FindNative(context, full, instead).id);
  }
  const std::shared_ptr<catalog::Catalog> owner = context.service.catalogs().Get(full.catalog);
  catalog::TablePtr table = owner->LoadTable(full.database, full.name);
  owner->CheckWritable(*table);
  return table;
}

// The second name of RENAME and SWAP is in the table's own database, unless it says otherwise.
FullName Beside(const FullName& table, const sql::Name& name) {
  const std::vector<std::string>& parts = name.parts;
  if (parts.size() == 3 && parts[0] != table.catalog) {
    Fail(ErrorKind::kUnsupported, "Moving a table from the catalog '{}' to '{}' is not supported",
         table.catalog, parts[0]);
  }
  return {table.catalog, parts.size() > 1 ? parts[parts.size() - 2] : table.database, parts.back()};
}

// The name of a text's partition is easily misspelt, and nothing else would tell.
void RequireRows(const table::Partitioning& partitioning, const sql::TargetPartitions& chosen,
                 const table::Removal& removal) {
  if (chosen.names.empty() || partitioning.IsManual() || !removal.whole_files.empty() ||
      !removal.thinned_files.empty() ||
      !std::ranges::contains(partitioning.terms, kVarchar, &table::PartitionExpr::type)) {
    return;
  }
  Fail(ErrorKind::kInvalid, "The table has no partition '{}'. SHOW PARTITIONS lists the names",
       chosen.names.front());
}

table::Removal Truncation(const Context& context, const catalog::TablePtr& table,
                          const sql::TargetPartitions& chosen, work::Executor& executor) {
  if (chosen.empty()) return table::RemoveAll(*table->metadata, context.stop);
  const table::Partitioning partitioning = table::ReadPartitioning(*table->metadata);
  const std::vector<plan::ExprPtr> columns = table::ColumnsOf(table::ReadRules(*table->metadata));
  const plan::ExprPtr rows = PartitionCondition(*table->metadata, chosen, columns);
  table::Removal removal = table::RemoveWhere(table, rows, context.settings.time_zone(), executor);
  RequireRows(partitioning, chosen, removal);
  return removal;
}

void DropNative(const Context& context, const FullName& name, bool force) {
  const std::scoped_lock lock(NamesMutex());
  const int64_t id = FindNative(context, name, kDrop).id;
  if (!force) RefuseIfPrepared(context, id, "DROP TABLE without FORCE");
  catalog::Transaction transaction;
  transaction.DropTable(id);
  context.service.catalogs().builtin().Commit(std::move(transaction), context.stop);
}

}  // namespace

void RefuseIfPrepared(const Context& context, int64_t table_id, const std::string& action) {
  if (const std::optional<std::string> label = context.service.loads().PreparedLabel(table_id)) {
    Fail(ErrorKind::kConflict,
         "{} would lose the rows of the prepared load '{}'. Commit it or roll it back first",
         action, *label);
  }
}

void Handle(Context& context, const sql::DropTable& statement) {
  const FullName name = Qualify(context, statement.name);
  const std::shared_ptr<catalog::Catalog> owner = context.service.catalogs().Get(name.catalog);
  try {
    if (name.catalog == catalog::kDefaultCatalog) {
      DropNative(context, name, statement.force);
    } else {
      owner->DropTable(name.database, name.name, /*purge=*/statement.force);
    }
  } catch (const Error& error) {
    if (!catalog::IsUnknownName(error) || !statement.if_exists) throw;
  }
}

// As an alteration, so that it takes every row that is committed before it, whoever wrote it.
void Handle(Context& context, const sql::TruncateTable& statement) {
  table::Tables& tables = context.service.tables();
  const catalog::TablePtr table = LoadToChange(context, statement.name, kTruncate);
  const auto executor = tables.NewExecutor(
      Format("the TRUNCATE of {}.{}", table->database, table->name), context.stop);
  const auto truncate = [&](const catalog::Table& latest) -> std::optional<iceberg::TableMetadata> {
    const table::Removal removal = Truncation(
        context, std::make_shared<const catalog::Table>(latest), statement.partitions, *executor);
    if (removal.whole_files.empty() && removal.thinned_files.empty()) return std::nullopt;
    return tables.Apply(latest, {removal}, *executor);
  };
  const table::TableLock lock = tables.LockRows(*table, context.stop);
  tables.Alter(*table, truncate, context.stop);
}

void Handle(Context& context, const sql::AlterTable& statement) {
  table::Tables& tables = context.service.tables();
  const catalog::TablePtr table = LoadToChange(context, statement.name, kAlter);
  const auto executor =
      tables.NewExecutor(Format("the ALTER of {}.{}", table->database, table->name), context.stop);
  table::AlterTable(
      tables, *table, statement.clauses,
      {context.Environment(), [&] { RefuseIfPrepared(context, table->id, "This ALTER TABLE"); }},
      *executor);
}

void Handle(Context& context, const sql::RenameTable& statement) {
  const FullName name = Qualify(context, statement.name);
  const FullName target = Beside(name, statement.new_name);
  catalog::CheckNewName("table", target.name);
  if (name.catalog != catalog::kDefaultCatalog) {
    context.service.catalogs()
        .Get(name.catalog)
        ->RenameTable(name.database, name.name, target.database, target.name);
    return;
  }
  const std::scoped_lock lock(NamesMutex());
  catalog::BuiltinCatalog& builtin = context.service.catalogs().builtin();
  catalog::Transaction transaction;
  // Tools rename a logical view this way, and it has no statement of its own for it.
  const catalog::TableEntry entry = builtin.Entry(name.database, name.name);
  if (entry.kind != TableKind::kLogicalView) FindNative(context, name, kAlter);
  transaction.RenameTable(entry.id, target.database, target.name);
  builtin.Commit(std::move(transaction), context.stop);
}

void Handle(Context& context, const sql::SwapTables& statement) {
  const FullName name = Qualify(context, statement.name);
  context.service.catalogs().Get(name.catalog);
  if (name.catalog != catalog::kDefaultCatalog) {
    Fail(ErrorKind::kUnsupported, "SWAP WITH is not supported in an external catalog");
  }
  const std::scoped_lock lock(NamesMutex());
  const catalog::TableEntry table = FindNative(context, name, kAlter);
  const catalog::TableEntry other = FindNative(context, Beside(name, statement.other), kAlter);
  if (table.id == other.id) Fail(ErrorKind::kInvalid, "A table cannot be swapped with itself");
  catalog::Transaction transaction;
  transaction.RenameTable(table.id, other.database, other.name);
  transaction.RenameTable(other.id, table.database, table.name);
  context.service.catalogs().builtin().Commit(std::move(transaction), context.stop);
}

}  // namespace freshet::statements
