#pragma once

#include <map>
#include <string>

namespace freshet::catalog {

// How to reach a PostgreSQL database, by libpq's keywords. Its environment variables fill the gaps.
struct PostgresAddress {
  std::map<std::string, std::string> keywords;

  // As in "the PostgreSQL database 'lake' at host:5432".
  std::string Name() const;
};

// From "postgresql://user:password@host:port/database?keyword=value". Throws kInvalid, and never
// quotes the URI.
PostgresAddress ParsePostgresUri(const std::string& uri);

}  // namespace freshet::catalog
