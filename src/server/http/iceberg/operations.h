#pragma once

#include <string>

#include "catalog/builtin_catalog.h"
#include "iceberg/json.h"
#include "server/http/message.h"

namespace freshet::statements {
class ClientCatalog;
}

// The operations of the REST catalog, named as its specification names them.
namespace freshet::server::http::rest {

// A request, with the names that its path gives.
struct Call {
  catalog::BuiltinCatalog& catalog;
  statements::ClientCatalog& changes;
  const Request& request;
  std::string database;
  std::string name;
};

Response Reply(const iceberg::Json& json);
Response Failure(int status, const char* type, const std::string& message);
inline Response NoContent() { return {204, ""}; }

Response ListNamespaces(const Call& call);
Response LoadNamespace(const Call& call);
Response NamespaceExists(const Call& call);
Response ListTables(const Call& call);
Response LoadTable(const Call& call);
Response TableExists(const Call& call);
Response ListViews(const Call& call);
Response LoadView(const Call& call);

Response CreateNamespace(const Call& call);
Response DropNamespace(const Call& call);
Response CreateTable(const Call& call);
Response UpdateTable(const Call& call);
Response DropTable(const Call& call);
Response RenameTable(const Call& call);

}  // namespace freshet::server::http::rest
