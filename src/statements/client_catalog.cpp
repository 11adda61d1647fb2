#include "statements/client_catalog.h"

#include <algorithm>

#include "base/log.h"
#include "base/strings.h"
#include "catalog/catalogs.h"
#include "catalog/names.h"
#include "statements/describe.h"
#include "storage/files.h"
#include "table/client/checks.h"
#include "table/client/expiry_grace.h"
#include "table/client/late_append.h"
#include "table/load/loads.h"
#include "table/upkeep/expiry.h"
#include "table/write/tables.h"
#include "view/readers.h"

namespace freshet::statements {
namespace {

using catalog::TableName;
using catalog::TablePtr;
using iceberg::TableMetadata;

constexpr size_t kMostStaged = 1000;

TablePtr WithMetadata(catalog::Table table, TableMetadata metadata) {
  table.metadata = std::make_shared<const TableMetadata>(std::move(metadata));
  return std::make_shared<const catalog::Table>(std::move(table));
}

// A file that is missing or unreadable is one that the client has named.
template <typename Check>
auto BlamingClient(const Check& check) {
  try {
    return check();
  } catch (const Error& error) {
    using enum ErrorKind;
    if (!std::ranges::contains(std::array{kMissingFile, kCorrupt, kUnsupported, kOverflow},
                               error.kind())) {
      throw;
    }
    throw Error(kInvalid, error.what());
  }
}

void RefuseIfRead(const catalog::Table& table, const std::vector<std::string>& readers,
                  const char* statement) {
  if (readers.empty()) return;
  Fail(ErrorKind::kInvalid,
       "That would break what reads {}.{}: {}. To do it anyway, use Freshet's {}", table.database,
       table.name, Join(readers, ", "), statement);
}

}  // namespace

catalog::BuiltinCatalog& ClientCatalog::builtin() const { return tables_.catalogs().builtin(); }

TablePtr ClientCatalog::LoadToChange(const TableName& name) const {
  const catalog::TableEntry entry = builtin().Entry(name.database, name.name);
  if (entry.kind != catalog::TableKind::kTable) {
    Fail(ErrorKind::kInvalid, "'{}.{}' is a {}, which only Freshet can change", name.database,
         name.name, catalog::TableKindName(entry.kind));
  }
  return builtin().LoadTable(entry.id);
}

// Only saves work. The commit decides.
void ClientCatalog::RequireFreeName(const TableName& name) const {
  catalog::CheckNewName("table", name.name);
  if (!std::ranges::contains(builtin().ListTables(name.database), name.name)) return;
  Fail(ErrorKind::kAlreadyExists, "Table '{}.{}' already exists", name.database, name.name);
}

void ClientCatalog::RefuseIfPrepared(const catalog::Table& table) const {
  if (const std::optional<std::string> label = loads_.PreparedLabel(table.id)) {
    Fail(ErrorKind::kInvalid,
         "That would lose the rows of the prepared load '{}'. Commit it or roll it back first",
         *label);
  }
}

void ClientCatalog::CreateDatabase(const std::string& name) {
  if (IsInformationSchema(name)) Fail(ErrorKind::kInvalid, "The name '{}' is reserved", name);
  builtin().CreateDatabase(name);
}

TablePtr ClientCatalog::CreateTable(const std::string& database, iceberg::CreateRequest request) {
  RequireFreeName({database, request.name});
  TableMetadata& metadata = request.table;
  if (!metadata.location.empty()) {
    Fail(ErrorKind::kInvalid, "A table cannot be given a location: Freshet places it in {}",
         builtin().warehouse());
  }
  catalog::Table table{std::string(catalog::kDefaultCatalog), database, request.name};
  TableMetadata bare = metadata;
  bare.properties.clear();
  BlamingClient([&] { table::AdoptDefinition(*WithMetadata(table, std::move(bare)), metadata); });

  const catalog::TableSlot slot = builtin().ReserveTable();
  table.id = slot.id;
  metadata.location = slot.location;
  TablePtr staged = WithMetadata(std::move(table), metadata);
  if (!request.is_staged) return Register(*staged, std::move(metadata));
  Stage(staged);
  return staged;
}

// The folder of one that is forgotten goes at the next start.
void ClientCatalog::Stage(TablePtr table) {
  const std::scoped_lock lock(mutex_);
  if (staged_.size() == kMostStaged) staged_.pop_front();
  staged_.push_back(std::move(table));
}

TablePtr ClientCatalog::TakeStaged(const std::string& uuid) {
  const std::scoped_lock lock(mutex_);
  const auto found =
      std::ranges::find(staged_, uuid, [](const TablePtr& table) { return table->metadata->uuid; });
  if (found == staged_.end()) return nullptr;
  TablePtr table = std::move(*found);
  staged_.erase(found);
  return table;
}

TablePtr ClientCatalog::Register(const catalog::Table& staged, TableMetadata metadata) {
  catalog::Transaction transaction;
  transaction.CreateTable({staged.id, staged.metadata->location}, staged.database, staged.name,
                          std::move(metadata), "", catalog::TableKind::kTable);
  return builtin().Commit(std::move(transaction)).front();
}

TablePtr ClientCatalog::CommitStaged(const TableName& name, const std::string& uuid,
                                     const iceberg::CommitRequest& request,
                                     const std::stop_token& stop) {
  const TablePtr taken = TakeStaged(uuid);
  if (!taken) {
    RequireFreeName(name);
    Fail(ErrorKind::kInvalid,
         "No table with the uuid {} is staged, as after a restart. Create it again", uuid);
  }
  catalog::Table staged = *taken;
  staged.database = name.database;
  staged.name = name.name;
  std::optional<TableMetadata> next;
  try {
    RequireFreeName(name);
    next = Review(staged, request, stop);
  } catch (const Error&) {
    storage::TryRemoveTree(staged.metadata->location);
    throw;
  }
  return Register(staged, std::move(next).value_or(*staged.metadata));
}

// With the row lock, so that Freshet's own statements still meet no conflict.
TablePtr ClientCatalog::Commit(const TableName& name, const iceberg::CommitRequest& request,
                               const std::stop_token& stop) {
  if (const auto uuid = request.CreatedUuid()) return CommitStaged(name, *uuid, request, stop);
  const TablePtr table = LoadToChange(name);
  const table::TableLock lock = tables_.LockRows(*table, stop);
  return tables_.Alter(
      *table, [&](const catalog::Table& latest) { return Review(latest, request, stop); }, stop);
}

std::optional<TableMetadata> ClientCatalog::Review(const catalog::Table& base,
                                                   const iceberg::CommitRequest& request,
                                                   const std::stop_token& stop) const {
  return BlamingClient([&]() -> std::optional<TableMetadata> {
    const TableMetadata& old = *base.metadata;
    std::optional<TableMetadata> next = table::AppendAfterCompactions(old, request, stop);
    if (!next) next = request.ApplyTo(old);
    if (!next) return std::nullopt;
    CheckKeepsHistory(base, *next);
    const table::Demands demands = table::AdoptDefinition(base, *next);
    if (!demands.required_field.empty() && !builtin().HeldSnapshots(base.id).empty()) {
      Fail(ErrorKind::kInvalid,
           "'{}' cannot become required while a view or stream may read the table's earlier rows",
           demands.required_field);
    }
    if (next->current_schema_id != old.current_schema_id && !base.metadata_location.empty()) {
      view::CheckReadersSurvive(tables_.catalogs(), WithMetadata(base, *next));
    }
    const auto executor = tables_.NewExecutor(
        Format("the check of a client's commit to {}.{}", base.database, base.name), stop);
    table::AdoptSnapshots(old, *next, *executor);
    table::CheckRows(old, *next, demands, *executor);
    if (demands.bars_staged_rows) RefuseIfPrepared(base);
    table::StartExpiryGrace(old, *next);
    return next;
  });
}

// The client goes on to delete the files of what it has expired.
void ClientCatalog::CheckKeepsHistory(const catalog::Table& base, const TableMetadata& next) const {
  for (const int64_t id : table::SnapshotsInUse(builtin(), base.id)) {
    if (!base.metadata->FindSnapshot(id) || next.FindSnapshot(id)) continue;
    Fail(ErrorKind::kInvalid,
         "The snapshot {} cannot expire, as a view, a stream or a running statement reads it. "
         "Freshet expires it once none does",
         id);
  }
}

void ClientCatalog::DropTable(const TableName& name) {
  const TablePtr table = LoadToChange(name);
  std::vector<std::string> readers = view::ReadersByName(tables_.catalogs(), *table);
  readers.append_range(view::ReadingStreams(tables_.catalogs(), *table));
  RefuseIfRead(*table, readers, "DROP TABLE");
  RefuseIfPrepared(*table);
  catalog::Transaction transaction;
  transaction.DropTable(table->id);
  builtin().Commit(std::move(transaction));
  Log(LogLevel::kInfo,
      Format("A client of the REST catalog dropped {}.{}", name.database, name.name));
}

void ClientCatalog::RenameTable(const TableName& name, const TableName& new_name) {
  const TablePtr table = LoadToChange(name);
  RequireFreeName(new_name);
  RefuseIfRead(*table, view::ReadersByName(tables_.catalogs(), *table), "ALTER TABLE ... RENAME");
  catalog::Transaction transaction;
  transaction.RenameTable(table->id, new_name.database, new_name.name);
  builtin().Commit(std::move(transaction));
}

}  // namespace freshet::statements
