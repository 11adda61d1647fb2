#include "catalog/metastore/metastore_catalog.h"

#include <algorithm>
#include <exception>
#include <utility>

#include "base/error.h"
#include "base/strings.h"
#include "catalog/metastore/description.h"
#include "catalog/names.h"
#include "iceberg/purge.h"
#include "storage/http/client.h"
#include "storage/waiting.h"

namespace freshet::catalog::metastore {
namespace {

std::vector<std::string> Sorted(std::vector<std::string> names) {
  std::ranges::sort(names);
  return names;
}

}  // namespace

MetastoreCatalog::MetastoreCatalog(const CatalogDefinition& definition,
                                   std::unique_ptr<Metastore> store)
    : ExternalCatalog(definition),
      store_(std::move(store)),
      has_warehouse_(definition.properties.contains(kWarehouseProperty)) {}

bool MetastoreCatalog::Insist(const std::string& change, const std::function<bool()>& send,
                              const std::function<Fate()>& look) {
  const storage::StopScope shield({});
  std::exception_ptr final_failure;  // Of a first attempt that can no longer take effect.
  std::string cause;
  try {
    return send();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kIo) {
      final_failure = std::current_exception();
    } else if (error.kind() != ErrorKind::kOutcomeUnknown) {
      throw;
    }
    cause = error.what();
  }
  storage::http::Retries retries;
  do {
    Fate fate = Fate::kNotYet;
    try {
      fate = look();
      // A refusal now may be the work of the first attempt, so it calls for another look.
      if (fate == Fate::kNotYet && !final_failure) fate = send() ? Fate::kTaken : look();
    } catch (const Error& error) {
      cause = error.what();
      continue;
    }
    if (fate != Fate::kNotYet) return fate == Fate::kTaken;
    if (final_failure) std::rethrow_exception(final_failure);
  } while (retries.Pause());
  Fail(ErrorKind::kOutcomeUnknown, "It is not known whether {} took effect. {}", change, cause);
}

std::string MetastoreCatalog::RequireDatabase(const std::string& database) {
  if (auto folder = store_->DatabaseFolder(ToLower(database))) return *std::move(folder);
  FailUnknownDatabase(catalog_name(), database, ListDatabases());
}

std::string MetastoreCatalog::RequireFreeName(const std::string& database,
                                              const std::string& name) {
  std::string folder = RequireDatabase(database);
  if (store_->Find(ToLower(database), ToLower(name))) FailTableExists(database, name);
  return folder;
}

std::vector<std::string> MetastoreCatalog::ListDatabases() { return Sorted(store_->Databases()); }

std::vector<std::string> MetastoreCatalog::ListTables(const std::string& database) {
  RequireDatabase(database);
  return Sorted(store_->Tables(ToLower(database), /*only_iceberg=*/true));
}

std::string MetastoreCatalog::MetadataLocation(const std::string& database,
                                               const std::string& name) {
  const std::optional<Entry> entry = store_->Find(ToLower(database), ToLower(name));
  if (!entry) {
    RequireDatabase(database);
    std::vector<std::string> known;
    try {
      known = store_->Tables(ToLower(database), /*only_iceberg=*/false);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kDenied) throw;  // They would only be suggestions.
    }
    FailUnknownTable(catalog_name(), database, name, known);
  }
  if (!IsIcebergTable(entry->parameters)) {
    Fail(ErrorKind::kUnsupported, "{}.{}.{} is {}, and only Iceberg tables can be read",
         catalog_name(), database, name,
         entry->type.ends_with("VIEW") ? "a view" : "a table of another format");
  }
  std::string file = PointerOf(entry->parameters);
  if (file.empty()) {
    Fail(ErrorKind::kCorrupt, "The catalog '{}' gives no metadata location for {}.{}",
         catalog_name(), database, name);
  }
  return file;
}

void MetastoreCatalog::CreateDatabase(const std::string& name) {
  CheckNewFolderName("database", name);
  const std::string lower = ToLower(name);
  // Afterwards, a database that was there all along would pass for a lost answer's.
  if (store_->DatabaseFolder(lower)) FailDatabaseExists(name);
  const std::string folder = has_warehouse_ ? DefaultFolder(lower + ".db") : "";
  const bool is_added = Insist(
      Format("creating the database {}.{}", catalog_name(), name),
      [&] { return store_->AddDatabase(lower, folder); },
      [&] { return store_->DatabaseFolder(lower) ? Fate::kTaken : Fate::kNotYet; });
  if (!is_added) FailDatabaseExists(name);
}

void MetastoreCatalog::DropDatabase(const std::string& name) {
  RequireDatabase(name);
  const std::string lower = ToLower(name);
  const auto remove = [&] {
    // Glue would drop them along with it.
    for (const std::string& table : Sorted(store_->Tables(lower, /*only_iceberg=*/false))) {
      FailDatabaseHolds(name, table);
    }
    return store_->RemoveDatabase(lower);
  };
  const bool is_removed =
      Insist(Format("dropping the database {}.{}", catalog_name(), name), remove,
             [&] { return store_->DatabaseFolder(lower) ? Fate::kNotYet : Fate::kTaken; });
  if (!is_removed) FailUnknownDatabase(catalog_name(), name, {});
}

std::string MetastoreCatalog::NewTableLocation(const std::string& database,
                                               const std::string& name) {
  CheckNewFolderName("table", name);
  std::string folder = RequireFreeName(database, name);
  if (folder.empty()) folder = DefaultFolder(ToLower(database) + ".db");
  return PlaceTable(folder, database, ToLower(name));
}

bool MetastoreCatalog::Swap(const Table& base, iceberg::TableMetadata& next,
                            const std::stop_token& stop) {
  const storage::StopScope scope(stop);
  const std::string database = ToLower(base.database);
  const std::string name = ToLower(base.name);
  return Publish(next, [&] {
    const auto lock = store_->LockTable(database, name, *base.metadata);
    const auto repoint = [&] {
      return store_->Repoint(database, name, *base.metadata, next, lock.get());
    };
    return Insist(Format("the commit to {}.{}.{}", catalog_name(), database, name), repoint, [&] {
      return Settle(base.database, base.name, next.file_location, base.metadata_location);
    });
  });
}

void MetastoreCatalog::Register(const std::string& database, const std::string& name,
                                iceberg::TableMetadata& metadata, const std::stop_token& stop) {
  const storage::StopScope scope(stop);
  const bool is_added = Publish(metadata, [&] {
    return Insist(
        Format("creating {}.{}.{}", catalog_name(), database, name),
        [&] { return store_->AddTable(ToLower(database), ToLower(name), metadata); },
        [&] { return Settle(database, name, metadata.file_location, ""); });
  });
  if (is_added) return;
  RequireDatabase(database);
  FailTableExists(database, name);
}

void MetastoreCatalog::Unregister(const std::string& database, const std::string& name,
                                  bool purge) {
  const std::string file = MetadataLocation(database, name);
  const auto look = [&] {
    const std::optional<Entry> entry = store_->Find(ToLower(database), ToLower(name));
    if (!entry) return Fate::kTaken;
    // It may be a new table of the same name, which a second attempt must not drop.
    if (PointerOf(entry->parameters) != file) {
      Fail(ErrorKind::kOutcomeUnknown, "Another writer has changed it since");
    }
    return Fate::kNotYet;
  };
  const bool is_removed = Insist(
      Format("dropping {}.{}.{}", catalog_name(), database, name),
      [&] { return store_->RemoveTable(ToLower(database), ToLower(name)); }, look);
  if (!is_removed) FailUnknownTable(catalog_name(), database, name, {});
  if (purge) iceberg::Purge(file);
}

void MetastoreCatalog::Rename(const std::string& database, const std::string& name,
                              const std::string& new_database, const std::string& new_name) {
  RequireFreeName(new_database, new_name);
  const TablePtr table = LoadTable(database, name);
  const std::string from_database = ToLower(database), from = ToLower(name);
  const std::string to_database = ToLower(new_database), to = ToLower(new_name);
  const auto lock = store_->LockTable(from_database, from, *table->metadata);
  const auto look = [&] {
    if (store_->Find(from_database, from)) return Fate::kNotYet;
    return store_->Find(to_database, to) ? Fate::kTaken : Fate::kLost;
  };
  const bool is_renamed = Insist(
      Format("renaming {}.{}.{}", catalog_name(), database, name),
      [&] { return store_->RenameTable(from_database, from, to_database, to); }, look);
  if (is_renamed) return;
  RequireFreeName(new_database, new_name);
  Fail(ErrorKind::kConflict, "Table '{}.{}.{}' was changed by another commit", catalog_name(),
       database, name);
}

}  // namespace freshet::catalog::metastore
