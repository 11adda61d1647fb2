#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "iceberg/metadata.h"

namespace freshet::catalog {

inline constexpr std::string_view kDefaultCatalog = "default_catalog";

// One version of a table. A table of the built-in catalog pins that version while it is held.
struct Table {
  std::string catalog, database, name;
  std::string metadata_location;
  std::shared_ptr<const iceberg::TableMetadata> metadata;  // Never null.

  // In the built-in catalog only.
  int64_t id = 0;
  std::string definition;
};
using TablePtr = std::shared_ptr<const Table>;

// Maps names, which are case-sensitive, to tables. Thread-safe. An unknown name throws
// kUnknownDatabase or kUnknownTable, suggesting the nearest known one.
class Catalog {
 public:
  virtual ~Catalog() = default;

  // Both lists are sorted.
  virtual std::vector<std::string> ListDatabases() = 0;
  virtual std::vector<std::string> ListTables(const std::string& database) = 0;

  // Gives the latest committed version, never an earlier one from a cache.
  virtual TablePtr LoadTable(const std::string& database, const std::string& name) = 0;
};

[[noreturn]] void FailUnknownDatabase(std::string_view catalog, std::string_view database,
                                      const std::vector<std::string>& known);
[[noreturn]] void FailUnknownTable(std::string_view catalog, std::string_view database,
                                   std::string_view name, const std::vector<std::string>& known);

}  // namespace freshet::catalog
