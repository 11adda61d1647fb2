#include "server/http/iceberg/routes.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <span>

#include "base/error.h"
#include "base/log.h"
#include "base/strings.h"
#include "catalog/catalogs.h"
#include "server/http/iceberg/operations.h"
#include "statements/service.h"
#include "storage/waiting.h"

namespace freshet::server::http {
namespace {

using iceberg::Json;
using rest::Call;
using rest::Failure;

struct Operation {
  std::string_view method;
  std::string_view path;  // Below /v1.
  const char* name;
  Response (*answer)(const Call&) = nullptr;  // Null if it is refused.
};

constexpr auto kOperations = std::to_array<Operation>({
    {"GET", "namespaces", "listNamespaces", rest::ListNamespaces},
    {"POST", "namespaces", "createNamespace", rest::CreateNamespace},
    {"GET", "namespaces/{namespace}", "loadNamespaceMetadata", rest::LoadNamespace},
    {"HEAD", "namespaces/{namespace}", "namespaceExists", rest::NamespaceExists},
    {"DELETE", "namespaces/{namespace}", "dropNamespace", rest::DropNamespace},
    {"GET", "namespaces/{namespace}/tables", "listTables", rest::ListTables},
    {"POST", "namespaces/{namespace}/tables", "createTable", rest::CreateTable},
    {"GET", "namespaces/{namespace}/tables/{table}", "loadTable", rest::LoadTable},
    {"HEAD", "namespaces/{namespace}/tables/{table}", "tableExists", rest::TableExists},
    {"POST", "namespaces/{namespace}/tables/{table}", "updateTable", rest::UpdateTable},
    {"DELETE", "namespaces/{namespace}/tables/{table}", "dropTable", rest::DropTable},
    {"POST", "namespaces/{namespace}/tables/{table}/metrics", "reportMetrics", rest::TableExists},
    {"POST", "tables/rename", "renameTable", rest::RenameTable},
    {"GET", "namespaces/{namespace}/views", "listViews", rest::ListViews},
    {"GET", "namespaces/{namespace}/views/{view}", "loadView", rest::LoadView},
    {"HEAD", "namespaces/{namespace}/views/{view}", "viewExists", rest::LoadView},

    {"POST", "namespaces/{namespace}/properties", "updateProperties"},
    {"POST", "namespaces/{namespace}/register", "registerTable"},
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
  return rest::Reply({{"defaults", none}, {"overrides", none}, {"endpoints", endpoints}});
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

// After a status under 500 a client deletes the files of its commit, so nothing may have changed.
Response FailureOf(const Error& error, const Operation& operation, const Call& call) {
  const auto logged = [&](LogLevel level, int status, const char* type) {
    Log(level, Format("The REST catalog answered {} at /{} with {}: {}", operation.name,
                      Join(call.request.path, "/"), status, error.what()));
    return Failure(status, type, error.what());
  };
  switch (error.kind()) {
    case ErrorKind::kUnknownDatabase:
      return Failure(404, "NoSuchNamespaceException", error.what());
    case ErrorKind::kUnknownTable:
      return Failure(404, "NoSuchTableException", error.what());
    case ErrorKind::kAlreadyExists:
      return Failure(409, "AlreadyExistsException", error.what());
    case ErrorKind::kConflict:
      return Failure(409, "CommitFailedException", error.what());
    case ErrorKind::kInvalid:
    case ErrorKind::kSyntax:
    case ErrorKind::kUnsupported:
      return logged(LogLevel::kInfo, 400, "BadRequestException");
    case ErrorKind::kUnavailable:
    case ErrorKind::kCancelled:
      return logged(LogLevel::kWarning, 503, "ServiceUnavailableException");
    case ErrorKind::kOutcomeUnknown:
      return logged(LogLevel::kWarning, 500, "CommitStateUnknownException");
    default:
      return logged(LogLevel::kWarning, 500, "InternalServerError");
  }
}

Response Perform(const Operation& operation, const Call& call) {
  if (operation.answer == nullptr) {
    return Failure(406, "UnsupportedOperationException",
                   Format("{} is not supported", operation.name));
  }
  try {
    const storage::StopScope scope(call.request.stop);
    return operation.answer(call);
  } catch (const Error& error) {
    return FailureOf(error, operation, call);
  }
}

}  // namespace

Response AnswerRestCatalog(statements::Service& service, const Request& request) {
  if (request.path.size() > 2 && request.path[1] == "v1") {
    const auto path = std::span(request.path).subspan(2);
    if (request.method == "GET" && path.size() == 1 && path[0] == "config") return Config();
    for (const Operation& operation : kOperations) {
      Call call{service.catalogs().builtin(), service.client_catalog(), request};
      if (operation.method == request.method && Matches(operation.path, path, call)) {
        return Perform(operation, call);
      }
    }
  }
  return Failure(404, "NotFoundException",
                 Format("No such route: {} /{}", request.method, Join(request.path, "/")));
}

}  // namespace freshet::server::http
