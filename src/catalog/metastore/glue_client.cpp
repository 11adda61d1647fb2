#include "catalog/metastore/glue_client.h"

#include <algorithm>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "storage/aws/signing.h"
#include "storage/fence.h"

namespace freshet::catalog::metastore {
namespace {

namespace aws = storage::aws;
namespace http = storage::http;
using iceberg::Json;

constexpr const char* kPrefix = "aws.glue.";
constexpr const char* kEndpoint = "aws.glue.endpoint";
constexpr const char* kCatalogId = "aws.glue.catalog_id";

std::string RegionOf(const CatalogDefinition& definition) {
  const bool has_own = definition.properties.contains("aws.glue.region");
  return aws::RegionFrom(definition.properties, has_own ? kPrefix : "aws.s3.");
}

std::string UrlOf(const CatalogDefinition& definition, const std::string& region) {
  std::string url = definition.Optional(kEndpoint);
  for (const char* variable : {"AWS_ENDPOINT_URL_GLUE", "AWS_ENDPOINT_URL"}) {
    if (const char* value = std::getenv(variable); value != nullptr && url.empty()) url = value;
  }
  if (url.empty()) {
    url = Format("glue.{}.amazonaws.com{}", region, region.starts_with("cn-") ? ".cn" : "");
  }
  if (!url.contains("://")) url.insert(0, "https://");
  if (!url.starts_with("https://") && !url.starts_with("http://")) {
    Fail(ErrorKind::kInvalid, "{} must start with https:// or http://", kEndpoint);
  }
  return url.ends_with('/') ? url : url + '/';
}

struct Failure {
  std::string code;  // "EntityNotFoundException", or empty if it is not Glue that answered.
  std::string text;

  bool IsAny(std::initializer_list<std::string_view> beginnings) const {
    return std::ranges::any_of(beginnings, [&](auto start) { return code.starts_with(start); });
  }
};

Failure ReadFailure(const http::Response& response) {
  if (response.status == 0) return {.text = response.failure};
  const Json body = Json::parse(response.body, nullptr, /*allow_exceptions=*/false);
  const auto member = [&](const char* name) {
    const auto found = body.find(name);
    return found != body.end() && found->is_string() ? found->get<std::string>() : "";
  };
  std::string code = response.Header("x-amzn-errortype");
  if (code.empty()) code = member("__type");
  // The name may stand between a namespace and an address.
  code = code.substr(0, code.find(':'));
  code = code.substr(code.find('#') + 1);
  std::string message = member("Message") + member("message");
  // After its first line, a complaint about a signature quotes the session token.
  message = message.substr(0, message.find('\n'));
  return {code, Format("{}{}{:.500}", code.empty() ? Format("HTTP {}", response.status) : code,
                       message.empty() ? "" : ": ", message)};
}

}  // namespace

GlueClient::GlueClient(const CatalogDefinition& definition)
    : catalog_(definition.name),
      region_(RegionOf(definition)),
      url_(UrlOf(definition, region_)),
      catalog_id_(definition.Optional(kCatalogId)),
      credentials_(aws::CredentialsFrom(definition.properties, kPrefix)) {}

std::vector<std::string> GlueClient::Keys() {
  std::vector<std::string> keys = aws::CredentialProperties(kPrefix);
  keys.insert(keys.end(), {kEndpoint, kCatalogId});
  return keys;
}

std::optional<Json> GlueClient::Ask(const std::string& action, const Json& request) const {
  const std::optional<http::Response> response = Call(action, request, /*is_change=*/false);
  if (!response) return std::nullopt;
  try {
    return iceberg::ParseJson(response->body);
  } catch (const Error& error) {
    Fail(ErrorKind::kUnavailable, "What {} answered for the catalog '{}' is not Glue's: {}", url_,
         catalog_, error.what());
  }
}

bool GlueClient::Change(const std::string& action, const Json& request) const {
  return Call(action, request, /*is_change=*/true).has_value();
}

std::optional<http::Response> GlueClient::Call(const std::string& action, Json request,
                                               bool is_change) const {
  if (!catalog_id_.empty()) request["CatalogId"] = catalog_id_;
  const http::Headers headers = {{"Content-Type", "application/x-amz-json-1.1"},
                                 {"X-Amz-Target", "AWSGlue." + action}};
  http::Request sent{.method = "POST",
                     .url = url_,
                     .body = iceberg::PrintJson(request),
                     .is_repeatable = !is_change};
  http::Retries retries;
  for (bool may_renew = true;;) {
    const aws::Credentials credentials = credentials_->Get();
    sent.headers = headers;
    sent.headers.append_range(
        aws::SignatureHeaders({"POST", url_, headers, sent.body, "glue", region_}, credentials));
    if (is_change) storage::CheckFence();
    http::Response response = http::Send(sent);
    if (response.IsSuccess()) return response;

    const Failure failure = ReadFailure(response);
    if (failure.IsAny({"EntityNotFound"})) return std::nullopt;
    if (is_change &&
        failure.IsAny({"AlreadyExists", "ConcurrentModification", "VersionMismatch"})) {
      return std::nullopt;
    }
    if (aws::MeansExpired(failure.code) && std::exchange(may_renew, false) &&
        credentials_->Renew(credentials)) {
      continue;
    }
    // Glue reports most of these with the status 400.
    const bool leaves_doubt =
        response.LeavesDoubt() || failure.IsAny({"InternalService", "OperationTimeout"});
    const bool may_pass = leaves_doubt || response.MayPass() ||
                          failure.IsAny({"Throttl", "TooManyRequests", "RequestLimitExceeded",
                                         "ResourceNotReady", "FederationSourceRetryable"});
    const bool is_denied = response.status == 401 || response.status == 403 ||
                           aws::MeansExpired(failure.code) ||
                           failure.IsAny({"AccessDenied", "UnrecognizedClient", "InvalidSignature",
                                          "IncompleteSignature", "MissingAuthenticationToken"});
    const std::string who = Format("Glue at {}, for the catalog '{}',", url_, catalog_);
    if (is_change && leaves_doubt) {
      Fail(ErrorKind::kOutcomeUnknown, "{} did not confirm {}: {}", who, action, failure.text);
    }
    if (is_denied) {
      Fail(ErrorKind::kDenied, "{} refused the login or the permission for {}: {}", who, action,
           failure.text);
    }
    if (!may_pass) Fail(ErrorKind::kInvalid, "{} refused {}: {}", who, action, failure.text);
    if (!retries.Pause(response)) {
      Fail(ErrorKind::kUnavailable, "{} is unavailable: {}", who, failure.text);
    }
  }
}

}  // namespace freshet::catalog::metastore
