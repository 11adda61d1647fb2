#include "catalog/rest/connection.h"

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "base/log.h"
#include "base/strings.h"
#include "storage/fence.h"
#include "storage/waiting.h"

namespace freshet::catalog::rest {
namespace {

namespace http = storage::http;

// A short-lived token can expire on its way, but not time after time.
constexpr int kMostRenewalsInARow = 3;

bool IsLoginRefused(const Response& response) {
  return response.status == 401 || response.status == 419;
}

ErrorKind KindOf(const Response& response) {
  if (IsLoginRefused(response) || response.status == 403) return ErrorKind::kDenied;
  if (response.status == 405 || response.status == 406 || response.status == 501) {
    return ErrorKind::kUnsupported;
  }
  // Iceberg's own server says so of a metadata file.
  if (response.status == 500 && ParseRefusal(response).type == "NotFoundException") {
    return ErrorKind::kMissingFile;
  }
  // A gateway's 404 says nothing about any table.
  if (response.MayPass() || response.status >= 500 ||
      (response.status == 404 && !IsNotFound(response))) {
    return ErrorKind::kUnavailable;
  }
  return ErrorKind::kInvalid;
}

void AddUnlessThere(http::Headers& headers, const std::string& name, const std::string& value) {
  const auto is_named = [&](const auto& header) { return EqualsIgnoreCase(header.first, name); };
  if (std::ranges::none_of(headers, is_named)) headers.emplace_back(name, value);
}

// 501 is a plain refusal, although it is a server's error.
bool LeavesDoubt(const Response& response) {
  return response.LeavesDoubt() && response.status != 501;
}

// For a change that is still possible: the server lost to another commit as often as it would try.
bool IsLostRace(const Response& response) {
  if (response.status != 409) return false;
  const std::string type = ParseRefusal(response).type;
  return !type.contains("NotEmpty") && !type.contains("AlreadyExists");
}

}  // namespace

bool IsNotFound(const Response& response) {
  if (response.status != 404) return false;
  const Refusal refusal = ParseRefusal(response);
  return refusal.is_from_catalog && refusal.type != "NoSuchWarehouseException";
}

const Config& Connection::config() {
  std::unique_lock lock(mutex_);
  if (config_) return *config_;
  lock.unlock();
  auto fetched = std::make_unique<const Config>(FetchConfig());
  lock.lock();
  if (!config_) config_ = std::move(fetched);
  return *config_;
}

Config Connection::FetchConfig() {
  const Call call{.action = "give its configuration"};
  std::string url = options_.uri + "/v1/config";
  if (!options_.warehouse.empty()) url += "?warehouse=" + http::Escape(options_.warehouse);
  http::Retries retries(options_.most_retries);
  const Response response = Send(call, url, /*is_change=*/false, retries);
  if (!response.IsSuccess()) {
    Fail(ErrorKind::kInvalid, "The catalog '{}' has no configuration at {}. Check {} and {}. {}",
         options_.catalog, url, kUriProperty, kWarehouseProperty, ParseRefusal(response).text);
  }
  ConfigAnswer answer = ParseConfig(response.body);
  Config config{.settings = std::move(answer.overrides), .endpoints = std::move(answer.endpoints)};
  config.settings.insert_range(options_.settings);
  config.settings.insert_range(answer.defaults);
  std::string uri = WithoutLastSlashes(ValueOf(config.settings, "uri"));
  // A server behind a gateway that ends TLS may not know of it, and tokens must not go in the
  // clear.
  if (options_.uri.starts_with("https:") && !uri.starts_with("https:")) uri = options_.uri;
  const std::string prefix = WithoutLastSlashes(ValueOf(config.settings, "prefix"));
  config.base_url = Format("{}/v1/{}{}", uri, prefix, prefix.empty() ? "" : "/");
  return config;
}

Response Connection::Ask(const Call& call) {
  http::Retries retries(options_.most_retries);
  return Send(call, config().base_url + call.path, /*is_change=*/false, retries);
}

Response Connection::Send(const Call& call, const std::string& url, bool is_change,
                          http::Retries& retries) {
  std::string table_token = call.table_token;
  for (int renewals = 0;;) {
    http::Request request = options_.blank_request;
    request.method = call.method;
    request.url = url;
    request.body = call.body;
    request.is_repeatable = !is_change;
    for (const auto& [name, value] : call.headers) AddUnlessThere(request.headers, name, value);
    if (!call.body.empty()) AddUnlessThere(request.headers, "Content-Type", "application/json");
    const Login::Proof proof = login_.Authorize(request, table_token);
    if (is_change) storage::CheckFence();
    Response response = http::Send(request);
    if (renewals < kMostRenewalsInARow && login_.Renew(proof, response)) {
      ++renewals;
      table_token.clear();
      continue;
    }
    renewals = 0;
    if (is_change && LeavesDoubt(response)) return response;
    const ErrorKind kind = KindOf(response);
    if (response.MayPass() && kind != ErrorKind::kMissingFile && retries.Pause(response)) continue;
    if (response.MayPass() || kind == ErrorKind::kDenied) FailRefused(call, response);
    return response;
  }
}

Outcome Connection::Change(const Call& call, const std::function<Effect()>& look) {
  const std::string url = config().base_url + call.path;
  std::string doubt;  // How the first answer was lost, if one was.
  std::optional<storage::StopScope> shield;
  const auto fail_unknown = [&](std::string_view cause) {
    Fail(ErrorKind::kOutcomeUnknown,
         "It is not known whether the request to the catalog '{}' to {} took effect ({}). {}",
         options_.catalog, call.action, doubt, cause);
  };
  http::Retries retries(options_.most_retries);
  while (true) {
    Response response;
    Effect effect = Effect::kPossible;
    try {
      response = Send(call, url, /*is_change=*/true, retries);
      if (response.IsSuccess()) return {Effect::kMade, std::move(response)};
      if (LeavesDoubt(response) && doubt.empty()) {
        doubt = ParseRefusal(response).text;
        shield.emplace(std::stop_token());  // It is too late to cancel.
      }
      effect = look();
      const bool may_repeat =
          effect == Effect::kPossible && (LeavesDoubt(response) || IsLostRace(response));
      if (may_repeat && retries.Pause(response)) continue;
    } catch (const std::exception& error) {
      if (doubt.empty()) throw;
      fail_unknown(error.what());
    }
    if (doubt.empty()) {
      // Only proof outweighs a refusal: a gateway may have sent the request twice.
      if (effect == Effect::kAlike || effect == Effect::kHidden) effect = Effect::kImpossible;
      return {effect, std::move(response)};
    }
    if (effect == Effect::kAlike) effect = Effect::kMade;
    if (effect == Effect::kHidden) fail_unknown("Other changes have followed");
    if (effect == Effect::kPossible) {
      fail_unknown(Format("It has not so far. The last answer: {}", ParseRefusal(response).text));
    }
    Log(LogLevel::kInfo,
        Format("The catalog '{}' did not answer the request to {} ({}). A look shows that it {}",
               options_.catalog, call.action, doubt,
               effect == Effect::kMade ? "took effect" : "no longer can take effect"));
    return {effect, std::move(response)};
  }
}

void Connection::FailRefused(const Call& call, const Response& response) const {
  const std::string text = ParseRefusal(response).text;
  const ErrorKind kind = KindOf(response);
  if (IsLoginRefused(response)) {
    Fail(kind, "The login to the catalog '{}' was refused. {}", options_.catalog, text);
  }
  if (kind == ErrorKind::kUnavailable) {
    Fail(kind, "The catalog '{}' at {} is unavailable, and did not {}. {}", options_.catalog,
         options_.uri, call.action, text);
  }
  if (kind == ErrorKind::kMissingFile) {
    Fail(kind, "The catalog '{}' lacks a file that it needs to {}. {}", options_.catalog,
         call.action, text);
  }
  Fail(kind, "The catalog '{}' {} to {}. {}", options_.catalog,
       kind == ErrorKind::kDenied ? "denied permission" : "refused", call.action, text);
}

}  // namespace freshet::catalog::rest
