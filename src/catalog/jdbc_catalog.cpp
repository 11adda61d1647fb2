#include "catalog/jdbc_catalog.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/strings.h"
#include "catalog/names.h"
#include "iceberg/purge.h"
#include "storage/waiting.h"

namespace freshet::catalog {
namespace {

constexpr const char* kUser = "iceberg.catalog.jdbc.user";
constexpr const char* kPassword = "iceberg.catalog.jdbc.password";
constexpr const char* kStoredName = "iceberg.catalog.jdbc.catalog-name";
constexpr const char* kCreatesTables = "iceberg.catalog.jdbc.init-catalog-tables";
constexpr const char* kLayout = "iceberg.catalog.jdbc.schema-version";

}  // namespace

JdbcCatalog::JdbcCatalog(const CatalogDefinition& definition, JdbcOptions options)
    : ExternalCatalog(definition), database_(std::move(options)) {}

std::vector<std::string> JdbcCatalog::Databases(JdbcRows& rows) const {
  std::vector<std::string> databases = rows.Databases();
  if (!databases.empty() || database_.options().creates_tables) return databases;
  // An empty catalog beside full ones is nearly always a wrong name.
  const std::vector<std::string> others = rows.Catalogs();
  if (others.empty()) return databases;
  Fail(ErrorKind::kUnknownDatabase,
       "In {} there is no catalog named '{}', only '{}'. Create the catalog under that name, or "
       "with "
       "\"iceberg.catalog.jdbc.catalog-name\" = \"{}\"",
       database_.options().address.Name(), database_.options().stored_name, Join(others, "', '"),
       others.front());
}

void JdbcCatalog::RequireDatabase(JdbcRows& rows, const std::string& database) const {
  const std::vector<std::string> known = Databases(rows);
  if (!std::ranges::contains(known, database)) FailUnknownDatabase(catalog_name(), database, known);
}

std::string JdbcCatalog::RequireTable(JdbcRows& rows, const std::string& database,
                                      const std::string& name) const {
  const std::optional<JdbcRows::Entry> entry = rows.Find(database, name);
  if (!entry) {
    RequireDatabase(rows, database);
    FailUnknownTable(catalog_name(), database, name, rows.Tables(database));
  }
  if (entry->is_view) {
    Fail(ErrorKind::kUnsupported, "{}.{}.{} is an Iceberg view, and only tables can be read",
         catalog_name(), database, name);
  }
  return entry->metadata_location;
}

void JdbcCatalog::RequireFreeName(JdbcRows& rows, const std::string& database,
                                  const std::string& name) const {
  RequireDatabase(rows, database);
  if (rows.Find(database, name)) FailTableExists(database, name);
}

std::vector<std::string> JdbcCatalog::ListDatabases() {
  std::vector<std::string> databases;
  database_.Read([&](JdbcRows& rows) { databases = Databases(rows); });
  return databases;
}

std::vector<std::string> JdbcCatalog::ListTables(const std::string& database) {
  std::vector<std::string> tables;
  database_.Read([&](JdbcRows& rows) {
    RequireDatabase(rows, database);
    tables = rows.Tables(database);
  });
  return tables;
}

std::string JdbcCatalog::MetadataLocation(const std::string& database, const std::string& name) {
  std::string location;
  database_.Read([&](JdbcRows& rows) { location = RequireTable(rows, database, name); });
  if (location.empty()) {
    Fail(ErrorKind::kCorrupt, "There is no metadata location for {}.{} in {}", database, name,
         database_.options().address.Name());
  }
  return location;
}

void JdbcCatalog::CreateDatabase(const std::string& name) {
  CheckNewFolderName("database", name);
  database_.Write({}, [&](JdbcRows& rows) {
    if (std::ranges::contains(rows.Databases(), name) || !rows.AddDatabase(name)) {
      FailDatabaseExists(name);
    }
  });
}

void JdbcCatalog::DropDatabase(const std::string& name) {
  database_.Write({}, [&](JdbcRows& rows) {
    RequireDatabase(rows, name);
    for (const std::string& table : rows.Tables(name, /*with_views=*/true)) {
      FailDatabaseHolds(name, table);
    }
    for (const std::string& other : rows.Databases()) {
      if (other.starts_with(name + '.')) FailDatabaseHolds(name, other);
    }
    rows.RemoveDatabase(name);
  });
}

std::string JdbcCatalog::NewTableLocation(const std::string& database, const std::string& name) {
  CheckNewFolderName("table", name);
  std::string folder;
  database_.Read([&](JdbcRows& rows) {
    RequireFreeName(rows, database, name);
    folder = rows.DatabaseProperty(database, "location");
  });
  if (folder.empty()) {
    std::string path = database;
    std::ranges::replace(path, '.', '/');
    folder = DefaultFolder(path);
  }
  return PlaceTable(folder, database, name);
}

bool JdbcCatalog::Point(const std::string& database, const std::string& name,
                        const std::string& base, const std::string& next,
                        const std::stop_token& stop) {
  const auto send = [&](const std::stop_token& send_stop) {
    bool is_done = false;
    database_.Write(send_stop, [&](JdbcRows& rows) {
      if (base.empty()) RequireDatabase(rows, database);
      is_done = base.empty() ? rows.AddTable(database, name, next)
                             : rows.SwapLocation(database, name, base, next);
    });
    return is_done;
  };
  try {
    return send(stop);
  } catch (const Error& doubt) {
    // What SQLite shows after a failed sync may not last.
    if (doubt.kind() != ErrorKind::kOutcomeUnknown || database_.IsSqlite()) throw;
    const storage::StopScope shield({});
    try {
      // The second try waits for the first one's row lock, so after it nothing is on its way.
      return send({}) || Settle(database, name, next, base) == Fate::kTaken;
    } catch (const Error&) {
      throw doubt;
    }
  }
}

bool JdbcCatalog::Swap(const Table& base, iceberg::TableMetadata& next,
                       const std::stop_token& stop) {
  return Publish(next, [&] {
    return Point(base.database, base.name, base.metadata_location, next.file_location, stop);
  });
}

void JdbcCatalog::Register(const std::string& database, const std::string& name,
                           iceberg::TableMetadata& metadata, const std::stop_token& stop) {
  if (Publish(metadata, [&] { return Point(database, name, "", metadata.file_location, stop); })) {
    return;
  }
  FailTableExists(database, name);
}

void JdbcCatalog::Unregister(const std::string& database, const std::string& name, bool purge) {
  std::string last_location;
  database_.Write({}, [&](JdbcRows& rows) {
    RequireTable(rows, database, name);
    const std::optional<std::string> removed = rows.RemoveTable(database, name);
    if (!removed) FailUnknownTable(catalog_name(), database, name, {});
    last_location = *removed;
  });
  if (purge) iceberg::Purge(last_location);
}

void JdbcCatalog::Rename(const std::string& database, const std::string& name,
                         const std::string& new_database, const std::string& new_name) {
  database_.Write({}, [&](JdbcRows& rows) {
    RequireTable(rows, database, name);
    RequireFreeName(rows, new_database, new_name);
    if (rows.RenameTable(database, name, new_database, new_name)) return;
    FailUnknownTable(catalog_name(), database, name, {});
  });
}

std::shared_ptr<Catalog> MakeJdbcCatalog(const CatalogDefinition& definition) {
  definition.CheckKeys(
      {kUriProperty, kWarehouseProperty, kUser, kPassword, kStoredName, kCreatesTables, kLayout});
  return std::make_shared<JdbcCatalog>(
      definition, JdbcOptions{.address = ParseJdbcUri(
                                  definition.Require(kUriProperty, "jdbc:sqlite:/lake/catalog.db"),
                                  definition.Optional(kUser), definition.Optional(kPassword)),
                              .stored_name = definition.Optional(kStoredName, definition.name),
                              .creates_tables = definition.Flag(kCreatesTables, false),
                              .creates_older_layout = definition.Chooses(kLayout, "V0", "V1")});
}

}  // namespace freshet::catalog
