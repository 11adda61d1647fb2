#include "server/http/rest_catalog.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <span>

#include "base/error.h"
#include "base/log.h"
#include "base/strings.h"
#include "catalog/builtin_catalog.h"
#include "storage/files.h"

namespace freshet::server::http {
namespace {

using Json = nlohmann::json;

// A request, with the names that its path gives.
struct Call {
  catalog::BuiltinCatalog& catalog;
  const Request& request;
  std::string database;
  std::string name;
};

// Names in a URL need not be valid UTF-8, and errors repeat them.
std::string Dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Response Reply(const char* key, const Json& value) { return {200, Dump({{key, value}})}; }
Response NoContent() { return {204, ""}; }

Response Failure(int status, const char* type, const std::string& message) {
  return {status, Dump({{"error", {{"message", message}, {"type", type}, {"code", status}}}})};
}

void RequireDatabase(catalog::BuiltinCatalog& catalog, const std::string& database) {
  const std::vector<std::string> known = catalog.ListDatabases();
  if (std::ranges::binary_search(known, database)) return;
  catalog::FailUnknownDatabase(catalog::kDefaultCatalog, database, known);
}

Response ListNamespaces(const Call& call) {
  Json namespaces = Json::array();
  const auto parent = call.request.parameters.find("parent");
  if (parent != call.request.parameters.end() && !parent->second.empty()) {
    RequireDatabase(call.catalog, parent->second);  // Databases do not nest.
  } else {
    for (const std::string& database : call.catalog.ListDatabases()) {
      namespaces.push_back(Json::array({database}));
    }
  }
  return Reply("namespaces", namespaces);
}

Response LoadNamespace(const Call& call) {
  RequireDatabase(call.catalog, call.database);
  return {200, Dump({{"namespace", Json::array({call.database})}, {"properties", Json::object()}})};
}

Response NamespaceExists(const Call& call) {
  RequireDatabase(call.catalog, call.database);
  return NoContent();
}

// What a logical view or a stream is called, as neither is served. Null for anything else.
const char* UnservedKind(const Call& call, const std::string& name) {
  using enum catalog::TableKind;
  const std::optional<catalog::TableEntry> entry = call.catalog.FindEntry(call.database, name);
  const bool is_unserved = entry && (entry->kind == kLogicalView || entry->kind == kStream);
  return is_unserved ? catalog::TableKindName(entry->kind) : nullptr;
}

Response ListTables(const Call& call) {
  Json identifiers = Json::array();
  for (const std::string& name : call.catalog.ListTables(call.database)) {
    if (UnservedKind(call, name)) continue;
    identifiers.push_back({{"namespace", Json::array({call.database})}, {"name", name}});
  }
  return Reply("identifiers", identifiers);
}

// To clients, a table in a missing database is just a missing table.
catalog::TablePtr FindTable(const Call& call) {
  if (const char* kind = UnservedKind(call, call.name)) {
    Fail(ErrorKind::kUnknownTable, "'{}.{}' is a {}, which only Freshet can query", call.database,
         call.name, kind);
  }
  try {
    return call.catalog.LoadTable(call.database, call.name);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kUnknownDatabase) throw;
    throw Error(ErrorKind::kUnknownTable, error.what());
  }
}

Response LoadTable(const Call& call) {
  const catalog::TablePtr table = FindTable(call);  // Keeps the file from being removed.
  const std::string metadata = storage::ReadFile(table->metadata_location);
  if (!Json::accept(metadata)) {
    Fail(ErrorKind::kCorrupt, "The metadata file {} is not JSON", table->metadata_location);
  }
  return {200, Format(R"({{"metadata-location":{},"metadata":{},"config":{{}}}})",
                      Dump(table->metadata_location), metadata)};
}

Response TableExists(const Call& call) {
  FindTable(call);
  return NoContent();
}

// A materialized view is an Iceberg table, so there are no Iceberg views.
Response ListViews(const Call& call) {
  RequireDatabase(call.catalog, call.database);
  return Reply("identifiers", Json::array());
}

Response LoadView(const Call& call) {
  return Failure(404, "NoSuchViewException",
                 Format("There is no Iceberg view {}.{}. Materialized views are served as tables.",
                        call.database, call.name));
}

struct Operation {
  std::string_view method;
  std::string_view path;  // Below /v1.
  const char* name;
  Response (*answer)(const Call&) = nullptr;  // Null if it is refused.
};

constexpr auto kOperations = std::to_array<Operation>({
    {"GET", "namespaces", "listNamespaces", ListNamespaces},
    {"GET", "namespaces/{namespace}", "loadNamespaceMetadata", LoadNamespace},
    {"HEAD", "namespaces/{namespace}", "namespaceExists", NamespaceExists},
    {"GET", "namespaces/{namespace}/tables", "listTables", ListTables},
    {"GET", "namespaces/{namespace}/tables/{table}", "loadTable", LoadTable},
    {"HEAD", "namespaces/{namespace}/tables/{table}", "tableExists", TableExists},
    {"POST", "namespaces/{namespace}/tables/{table}/metrics", "reportMetrics", TableExists},
    {"GET", "namespaces/{namespace}/views", "listViews", ListViews},
    {"GET", "namespaces/{namespace}/views/{view}", "loadView", LoadView},
    {"HEAD", "namespaces/{namespace}/views/{view}", "viewExists", LoadView},

    {"POST", "namespaces", "createNamespace"},
    {"DELETE", "namespaces/{namespace}", "dropNamespace"},
    {"POST", "namespaces/{namespace}/properties", "updateProperties"},
    {"POST", "namespaces/{namespace}/register", "registerTable"},
    {"POST", "namespaces/{namespace}/tables", "createTable"},
    {"POST", "namespaces/{namespace}/tables/{table}", "updateTable"},
    {"DELETE", "namespaces/{namespace}/tables/{table}", "dropTable"},
    {"POST", "tables/rename", "renameTable"},
    {"POST", "transactions/commit", "commitTransaction"},
    {"POST", "namespaces/{namespace}/views", "createView"},
    {"POST", "namespaces/{namespace}/views/{view}", "replaceView"},
    {"DELETE", "namespaces/{namespace}/views/{view}", "dropView"},
    {"POST", "views/rename", "renameView"},
});

Response Config() {
  Json endpoints = Json::array();
  for (const Operation& operation : kOperations) {
    if (operation.answer == nullptr) continue;
    endpoints.push_back(Format("{} /v1/{{prefix}}/{}", operation.method, operation.path));
  }
  const Json none = Json::object();
  return {200, Dump({{"defaults", none}, {"overrides", none}, {"endpoints", endpoints}})};
}

// Fills in the call's names as it goes.
bool Matches(std::string_view pattern, std::span<const std::string> path, Call& call) {
  for (const std::string& segment : path) {
    const std::string_view expected = pattern.substr(0, pattern.find('/'));
    pattern.remove_prefix(std::min(expected.size() + 1, pattern.size()));
    if (expected.starts_with('{')) {
      (expected == "{namespace}" ? call.database : call.name) = segment;
    } else if (expected != segment) {
      return false;
    }
  }
  return pattern.empty();
}

Response Dispatch(catalog::BuiltinCatalog& catalog, const Request& request) {
  if (request.path.size() > 2 && request.path[1] == "v1") {
    const auto path = std::span(request.path).subspan(2);
    if (request.method == "GET" && path.size() == 1 && path[0] == "config") return Config();
    for (const Operation& operation : kOperations) {
      Call call{catalog, request};
      if (operation.method != request.method || !Matches(operation.path, path, call)) continue;
      if (operation.answer != nullptr) return operation.answer(call);
      return Failure(406, "UnsupportedOperationException",
                     Format("{} is not supported: this catalog is read-only", operation.name));
    }
  }
  return Failure(404, "NotFoundException",
                 Format("No such route: {} /{}", request.method, Join(request.path, "/")));
}

}  // namespace

Response AnswerRestCatalog(catalog::BuiltinCatalog& catalog, const Request& request) {
  try {
    return Dispatch(catalog, request);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kUnknownDatabase) {
      return Failure(404, "NoSuchNamespaceException", error.what());
    }
    if (error.kind() == ErrorKind::kUnknownTable) {
      return Failure(404, "NoSuchTableException", error.what());
    }
    Log(LogLevel::kWarning, Format("A request to the REST catalog failed: {}", error.what()));
    return Failure(500, "InternalServerError", error.what());
  }
}

}  // namespace freshet::server::http
