#pragma once

#include <string>
#include <string_view>

#include "catalog/postgres/address.h"

namespace freshet::catalog {

// The database of a JDBC catalog: a SQLite file if there is a path, else PostgreSQL.
struct JdbcAddress {
  std::string path;
  PostgresAddress postgres;

  // For messages.
  std::string Name() const { return path.empty() ? postgres.Name() : path; }
};

// From "jdbc:sqlite:/path" or "jdbc:postgresql://host:port/database?options". A login in the URI
// wins, as with the Java driver. Throws kInvalid or kUnsupported, and never quotes the URI.
JdbcAddress ParseJdbcUri(std::string_view uri, const std::string& user,
                         const std::string& password);

}  // namespace freshet::catalog
