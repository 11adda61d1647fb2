#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "catalog/catalog.h"
#include "catalog/rest/connection.h"
#include "catalog/rest/namespaces.h"
#include "catalog/rest/vending.h"

namespace freshet::catalog::rest {

// Loads tables and opens their files. The catalog is always asked, but an unchanged table is not
// sent again if it has an ETag, and is never parsed again. Thread-safe.
class Loader {
 public:
  Loader(const CatalogDefinition& definition, std::shared_ptr<Connection> connection);

  TablePtr Load(const std::string& database, const std::string& name);
  // Null if there is no such table.
  TablePtr Find(const std::string& database, const std::string& name);

  // A POST to the table, or to its database's tables, with the headers that those need.
  Call CommitCall(const std::string& database, const std::string& name, std::string body);
  Call CreateCall(const std::string& database, const std::string& name, std::string body);

  // The table in the answer to a CreateCall, whose files are then open. One that is staged cannot
  // be loaded, so its credentials are renewed by staging it again.
  iceberg::TableMetadata Created(const std::string& database, const std::string& name,
                                 const Response& response, bool is_staged);

 private:
  struct Recent {
    TablePtr table;
    std::string etag, token;
    size_t hash = 0, bytes = 0;  // Of its metadata's text.
  };

  Call LoadCall(const std::string& database, const std::string& name);
  // Null after a 404, which is left in `response`.
  TablePtr Fetch(const std::string& database, const std::string& name, Response& response);
  void Open(const std::string& database, const std::string& name,
            const iceberg::TableMetadata& table, const TableAnswer& answer,
            std::optional<Call> stage_again);
  std::optional<Recent> Recall(const std::string& database, const std::string& name);
  void Keep(Recent recent);

  const std::shared_ptr<Connection> connection_;
  Namespaces namespaces_{*connection_};
  Vending vending_;
  std::mutex mutex_;
  std::list<Recent> recent_;  // The latest used is first.
};

// The table in the answer to a commit.
iceberg::TableMetadata MetadataOf(const TableAnswer& answer);

}  // namespace freshet::catalog::rest
