#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog/connection.h"

namespace freshet::catalog {

// The rows that one catalog has in a database of Iceberg's JDBC layout. The older layout has no
// `iceberg_type`, and so no views.
class JdbcRows {
 public:
  struct Entry {
    std::string metadata_location;
    bool is_view = false;
  };

  static bool HasAllTables(Connection& connection);
  static void CreateTables(Connection& connection, bool in_older_layout);

  // Throws kInvalid if the database has no such layout.
  JdbcRows(Connection& connection, std::string catalog);

  // All lists are sorted.
  std::vector<std::string> Catalogs();
  std::vector<std::string> Databases();
  std::vector<std::string> Tables(const std::string& database, bool with_views = false);
  std::optional<Entry> Find(const std::string& database, const std::string& name);
  std::string DatabaseProperty(const std::string& database, std::string_view key);  // Or "".

  // Those that give false have changed nothing, because another writer came first.
  bool AddDatabase(const std::string& database);
  void RemoveDatabase(const std::string& database);
  bool AddTable(const std::string& database, const std::string& name, const std::string& location);
  bool SwapLocation(const std::string& database, const std::string& name, const std::string& base,
                    const std::string& next);
  // Gives its last location.
  std::optional<std::string> RemoveTable(const std::string& database, const std::string& name);
  bool RenameTable(const std::string& database, const std::string& name,
                   const std::string& new_database, const std::string& new_name);

 private:
  std::vector<std::string> Names(const std::string& sql, Connection::Parameters parameters = {});
  std::string Namespaces();
  void KeepDatabase(const std::string& database);

  Connection& connection_;
  const std::string catalog_;
  const bool has_types_;
  const std::string type_;  // A term over `iceberg_tables`.
};

}  // namespace freshet::catalog
