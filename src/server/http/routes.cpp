#include "server/http/routes.h"

#include "catalog/catalogs.h"
#include "server/http/rest_catalog.h"
#include "statements/service.h"

namespace freshet::server::http {

Response Route(statements::Service& service, const Request& request) {
  if (!request.path.empty() && request.path.front() == "iceberg") {
    return AnswerRestCatalog(service.catalogs().builtin(), request);
  }
  const bool reads = request.method == "GET" || request.method == "HEAD";
  if (reads && request.path == std::vector<std::string>{"api", "health"}) {
    return {200, R"({"status":"OK"})"};
  }
  return {404, R"({"status":"FAILED","message":"No such route. )"
               R"(Freshet serves GET /api/health and an Iceberg REST catalog at /iceberg."})"};
}

}  // namespace freshet::server::http
