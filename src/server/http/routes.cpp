#include "server/http/routes.h"

#include <algorithm>

#include "base/strings.h"
#include "catalog/catalogs.h"
#include "server/http/iceberg/routes.h"
#include "server/http/load_routes.h"
#include "server/http/transaction_routes.h"
#include "statements/service.h"
#include "storage/fence.h"

namespace freshet::server::http {
namespace {

Response AnswerHealth(statements::Service& /*service*/, const Request& /*request*/) {
  if (!storage::IsFenceOpen()) return {503, R"({"status":"NO_LEASE"})"};
  return {200, R"({"status":"OK"})"};
}

struct Route {
  std::vector<std::string_view> path;  // "*" is any segment.
  bool changes;                        // It is called with PUT or POST, and otherwise with GET.
  bool needs_login;
  Response (*answer)(statements::Service&, const Request&);
};

const Route* FindRoute(const std::vector<std::string>& path) {
  static const std::vector<Route> kRoutes = {
      {{"api", "health"}, false, false, AnswerHealth},
      {{"api", "_load_error_log"}, false, false, AnswerErrorLog},
      {{"api", "*", "get_load_state"}, false, true, AnswerLoadState},
      {{"api", "*", "*", "_stream_load"}, true, true, AnswerStreamLoad},
      {{"api", "*", "*", "_cancel"}, true, true, AnswerCancel},
      {{"api", "transaction", "begin"}, true, true, AnswerBegin},
      {{"api", "transaction", "load"}, true, true, AnswerLoad},
      {{"api", "transaction", "prepare"}, true, true, AnswerPrepare},
      {{"api", "transaction", "commit"}, true, true, AnswerCommit},
      {{"api", "transaction", "rollback"}, true, true, AnswerRollback}};
  const auto fits = [](std::string_view wanted, std::string_view segment) {
    return wanted == "*" || wanted == segment;
  };
  const auto found = std::ranges::find_if(
      kRoutes, [&](const Route& route) { return std::ranges::equal(route.path, path, fits); });
  return found == kRoutes.end() ? nullptr : &*found;
}

bool IsRoot(const Request& request) {
  constexpr std::string_view kScheme = "basic ";
  const std::string header = request.Header("authorization");
  if (!ToLower(header).starts_with(kScheme)) return false;
  const std::string_view login = Trim(std::string_view(header).substr(kScheme.size()));
  return login == "cm9vdDo=" || login == "cm9vdDo";  // "root:" in Base64.
}

}  // namespace

Response Answer(statements::Service& service, const Request& request) {
  if (!request.path.empty() && request.path.front() == "iceberg") {
    return AnswerRestCatalog(service, request);
  }
  const Route* route = FindRoute(request.path);
  if (route == nullptr) {
    return Refusal(404,
                   "No such route. Freshet serves /api/health, /api/DB/TABLE/_stream_load, "
                   "/api/transaction/... and an Iceberg REST catalog at /iceberg.");
  }
  const std::string& method = request.method;
  if (route->changes ? method != "PUT" && method != "POST" : method != "GET" && method != "HEAD") {
    return Refusal(405, route->changes ? "This route takes PUT or POST" : "This route takes GET");
  }
  if (route->needs_login && !IsRoot(request)) {
    return Refusal(401,
                   "Access denied. Log in with Basic authentication as root, with no password");
  }
  return route->answer(service, request);
}

}  // namespace freshet::server::http
