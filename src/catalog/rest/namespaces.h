#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog/rest/connection.h"

namespace freshet::catalog::rest {

// A catalog's namespaces as databases, and the names in them. Where namespaces nest, a database's
// name is the levels joined by dots. Thread-safe.
class Namespaces {
 public:
  explicit Namespaces(Connection& connection) : connection_(connection) {}

  Namespace Levels(const std::string& database) const;
  // Both are for Call::path.
  std::string Path(const std::string& database);
  std::string TablePath(const std::string& database, const std::string& name);

  // Both lists are sorted.
  std::vector<std::string> List();
  std::vector<std::string> ListTables(const std::string& database);

  Properties PropertiesOf(const std::string& database);
  // False if it exists already.
  bool Create(const std::string& database);
  void Drop(const std::string& database);

  [[noreturn]] void FailMissingDatabase(const std::string& database);
  // Throws the error that says best why `response` did not find the table.
  [[noreturn]] void FailMissingTable(const std::string& database, const std::string& name,
                                     const Response& response);

 private:
  std::string Escaped(const Namespace& levels);
  // All pages as one. Nothing if the namespace that is listed does not exist.
  std::optional<Page> ReadPages(Call call);
  void AddBelow(const Namespace& parent, std::vector<std::string>& databases);
  std::optional<Properties> Find(const std::string& database);
  bool IsView(const std::string& database, const std::string& name);

  Connection& connection_;
};

}  // namespace freshet::catalog::rest
