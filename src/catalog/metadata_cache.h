#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "catalog/catalog.h"

namespace freshet::catalog {

// Loads the tables of an external catalog, and saves parsing a metadata file again. The file is
// always read, because Paimon rewrites it in place and reuses its name. Thread-safe.
class MetadataCache {
 public:
  explicit MetadataCache(std::string catalog) : catalog_(std::move(catalog)) {}

  // `find` gives the table's current metadata file. It is asked again if that cannot be read,
  // since a writer may just have removed it, or be rewriting it.
  TablePtr Load(const std::string& database, const std::string& name,
                const std::function<std::string()>& find);

 private:
  struct Recent {
    size_t content_hash = 0;
    TablePtr table;
  };

  TablePtr Read(const std::string& database, const std::string& name, const std::string& location);

  const std::string catalog_;
  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, Recent> recent_;  // By database and name.
};

}  // namespace freshet::catalog
