#include "catalog/jdbc_rows.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace freshet::catalog {
namespace {

constexpr const char* kIsTheTable = "catalog_name = ? AND table_namespace = ? AND table_name = ?";

constexpr const char* kCreateTables = R"(
  CREATE TABLE IF NOT EXISTS iceberg_tables (
    catalog_name VARCHAR(255) NOT NULL, table_namespace VARCHAR(255) NOT NULL,
    table_name VARCHAR(255) NOT NULL, metadata_location VARCHAR(1000),
    previous_metadata_location VARCHAR(1000), {}
    PRIMARY KEY (catalog_name, table_namespace, table_name));
  CREATE TABLE IF NOT EXISTS iceberg_namespace_properties (
    catalog_name VARCHAR(255) NOT NULL, namespace VARCHAR(255) NOT NULL,
    property_key VARCHAR(255) NOT NULL, property_value VARCHAR(1000),
    PRIMARY KEY (catalog_name, namespace, property_key));
)";

bool HasTables(Connection& connection) {
  return connection.HasColumn("iceberg_tables", "metadata_location");
}

bool HasProperties(Connection& connection) {
  return connection.HasColumn("iceberg_namespace_properties", "namespace");
}

}  // namespace

bool JdbcRows::HasAllTables(Connection& connection) {
  return HasTables(connection) && HasProperties(connection);
}

void JdbcRows::CreateTables(Connection& connection, bool in_older_layout) {
  connection.ExecuteScript(
      Format(kCreateTables, in_older_layout ? "" : "iceberg_type VARCHAR(5),"));
}

JdbcRows::JdbcRows(Connection& connection, std::string catalog)
    : connection_(connection),
      catalog_(std::move(catalog)),
      has_types_(connection.HasColumn("iceberg_tables", "iceberg_type")),
      type_(has_types_ ? "coalesce(iceberg_type, 'TABLE')" : "'TABLE'") {
  if (has_types_ || HasTables(connection)) return;
  Fail(ErrorKind::kInvalid,
       "Cannot use {}, which is not an Iceberg catalog: it has no table iceberg_tables. To have it "
       "made, create the "
       R"(catalog with "iceberg.catalog.jdbc.init-catalog-tables" = "true")",
       connection.name());
}

std::string JdbcRows::Namespaces() {
  return Format("(SELECT catalog_name, table_namespace AS namespace FROM iceberg_tables {}) AS n",
                HasProperties(connection_)
                    ? "UNION SELECT catalog_name, namespace FROM iceberg_namespace_properties"
                    : "");
}

std::vector<std::string> JdbcRows::Names(const std::string& sql,
                                         Connection::Parameters parameters) {
  std::vector<std::string> names;
  for (auto row = connection_.Query(sql, parameters); row.Next();) names.push_back(row.Text(0));
  std::ranges::sort(names);  // A database has its own idea of order.
  return names;
}

std::vector<std::string> JdbcRows::Catalogs() {
  return Names(Format("SELECT DISTINCT catalog_name FROM {}", Namespaces()));
}

std::vector<std::string> JdbcRows::Databases() {
  return Names(Format("SELECT DISTINCT namespace FROM {} WHERE catalog_name = ?", Namespaces()),
               {catalog_});
}

std::vector<std::string> JdbcRows::Tables(const std::string& database, bool with_views) {
  return Names(Format("SELECT table_name FROM iceberg_tables WHERE catalog_name = ? AND "
                      "table_namespace = ? AND (? = 1 OR {} = 'TABLE')",
                      type_),
               {catalog_, database, int64_t{with_views}});
}

std::optional<JdbcRows::Entry> JdbcRows::Find(const std::string& database,
                                              const std::string& name) {
  auto row = connection_.Query(
      Format("SELECT metadata_location, {} FROM iceberg_tables WHERE {}", type_, kIsTheTable),
      {catalog_, database, name});
  if (!row.Next()) return std::nullopt;
  return Entry{row.Text(0), row.Text(1) != "TABLE"};
}

std::string JdbcRows::DatabaseProperty(const std::string& database, std::string_view key) {
  if (!HasProperties(connection_)) return "";
  auto row = connection_.Query(
      "SELECT property_value FROM iceberg_namespace_properties "
      "WHERE catalog_name = ? AND namespace = ? AND property_key = ?",
      {catalog_, database, key});
  return row.Next() ? row.Text(0) : "";
}

bool JdbcRows::AddDatabase(const std::string& database) {
  return connection_.Execute(
             "INSERT INTO iceberg_namespace_properties (catalog_name, namespace, property_key, "
             "property_value) SELECT ?, ?, 'exists', 'true' WHERE NOT EXISTS (SELECT 1 FROM "
             "iceberg_namespace_properties WHERE catalog_name = ? AND namespace = ?) ON CONFLICT "
             "DO NOTHING",
             {catalog_, database, catalog_, database}) > 0;
}

// One that only its tables imply would vanish with the last of them.
void JdbcRows::KeepDatabase(const std::string& database) {
  if (HasProperties(connection_)) AddDatabase(database);
}

void JdbcRows::RemoveDatabase(const std::string& database) {
  connection_.Execute(
      "DELETE FROM iceberg_namespace_properties WHERE catalog_name = ? AND namespace = ?",
      {catalog_, database});
}

bool JdbcRows::AddTable(const std::string& database, const std::string& name,
                        const std::string& location) {
  const std::string sql = Format(
      "INSERT INTO iceberg_tables (catalog_name, table_namespace, table_name, "
      "metadata_location{}) VALUES (?, ?, ?, ?{}) ON CONFLICT DO NOTHING",
      has_types_ ? ", iceberg_type" : "", has_types_ ? ", 'TABLE'" : "");
  return connection_.Execute(sql, {catalog_, database, name, location}) > 0;
}

bool JdbcRows::SwapLocation(const std::string& database, const std::string& name,
                            const std::string& base, const std::string& next) {
  const std::string sql = Format(
      "UPDATE iceberg_tables SET previous_metadata_location = metadata_location, "
      "metadata_location = ? WHERE {} AND metadata_location = ?",
      kIsTheTable);
  return connection_.Execute(sql, {next, catalog_, database, name, base}) > 0;
}

std::optional<std::string> JdbcRows::RemoveTable(const std::string& database,
                                                 const std::string& name) {
  KeepDatabase(database);
  const std::vector<std::string> locations =
      Names(Format("DELETE FROM iceberg_tables WHERE {} RETURNING metadata_location", kIsTheTable),
            {catalog_, database, name});
  if (locations.empty()) return std::nullopt;
  return locations.front();
}

bool JdbcRows::RenameTable(const std::string& database, const std::string& name,
                           const std::string& new_database, const std::string& new_name) {
  KeepDatabase(database);
  const std::string sql =
      Format("UPDATE iceberg_tables SET table_namespace = ?, table_name = ? WHERE {}", kIsTheTable);
  return connection_.Execute(sql, {new_database, new_name, catalog_, database, name}) > 0;
}

}  // namespace freshet::catalog
