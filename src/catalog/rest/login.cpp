#include "catalog/rest/login.h"

#include <algorithm>

#include "base/error.h"
#include "base/secrets.h"
#include "catalog/rest/answers.h"
#include "storage/aws/signing.h"

namespace freshet::catalog::rest {
namespace {

namespace http = storage::http;

constexpr std::chrono::milliseconds kLongestMargin = std::chrono::minutes(5);
constexpr int64_t kLongestLifeSeconds = 365 * 24 * 3600;

std::string TokenForm(const OAuth& oauth) {
  Properties fields = oauth.parameters;
  if (!oauth.client_id.empty()) fields["client_id"] = oauth.client_id;
  fields["client_secret"] = oauth.client_secret;
  std::string form = "grant_type=client_credentials";
  for (const auto& [name, value] : fields) form += Format("&{}={}", name, http::Escape(value));
  return form;
}

}  // namespace

Login::Proof Login::Authorize(http::Request& request, const std::string& table_token) {
  const SigV4& sigv4 = options_.sigv4;
  Proof proof{.token = table_token.empty() ? CurrentToken() : table_token};
  if (!proof.token.empty()) {
    // A signature takes the usual header. This other one is what Iceberg's own client sends.
    request.headers.emplace_back(sigv4.credentials ? "Original-Authorization" : "Authorization",
                                 "Bearer " + proof.token);
  }
  if (!sigv4.credentials) return proof;
  proof.credentials = sigv4.credentials->Get();
  request.headers.append_range(storage::aws::SignatureHeaders({.method = request.method,
                                                               .url = request.url,
                                                               .headers = request.headers,
                                                               .body = request.body,
                                                               .service = sigv4.service,
                                                               .region = sigv4.region},
                                                              proof.credentials));
  return proof;
}

bool Login::Renew(const Proof& used, const http::Response& response) {
  if (options_.sigv4.credentials && (response.status == 400 || response.status == 403) &&
      storage::aws::MeansExpired(ParseRefusal(response).type)) {
    return options_.sigv4.credentials->Renew(used.credentials);
  }
  if (response.status != 401 && response.status != 419) return false;
  const std::scoped_lock lock(mutex_);
  if (used.token != token_.text) return true;
  if (options_.oauth.client_secret.empty()) return false;
  token_ = {};
  return true;
}

std::string Login::CurrentToken() {
  std::unique_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  if (options_.oauth.client_secret.empty() || (!token_.text.empty() && now < token_.renew_at)) {
    return token_.text;
  }
  const bool is_usable = !token_.text.empty() && now < token_.expires_at;
  // Others go on with the old token meanwhile, and try again halfway to its end.
  if (is_usable) token_.renew_at = now + (token_.expires_at - now) / 2;
  std::string old = token_.text;
  lock.unlock();
  try {
    const Token fresh = FetchToken(is_usable ? 0 : options_.most_retries);
    lock.lock();
    token_ = fresh;
    return fresh.text;
  } catch (const Error& error) {
    if (!is_usable || error.kind() != ErrorKind::kUnavailable) throw;
    return old;
  }
}

Login::Token Login::FetchToken(int most_retries) const {
  const OAuth& oauth = options_.oauth;
  RememberSecret(oauth.client_secret);
  RememberSecret(http::Escape(oauth.client_secret));
  http::Request request = options_.blank_request;
  request.method = "POST";
  request.url = oauth.server_uri;
  request.headers.emplace_back("Content-Type", "application/x-www-form-urlencoded");
  request.body = TokenForm(oauth);
  for (http::Retries retries(most_retries);;) {
    const Clock::time_point asked_at = Clock::now();
    const http::Response response = http::Send(request);
    if (response.IsSuccess()) {
      TokenAnswer answer = ParseToken(response.body);
      if (answer.life_seconds.value_or(0) <= 0) return {std::move(answer.token)};
      const std::chrono::milliseconds life =
          std::chrono::seconds(std::min(*answer.life_seconds, kLongestLifeSeconds));
      return {.text = std::move(answer.token),
              .renew_at = asked_at + life - std::min(life / 4, kLongestMargin),
              .expires_at = asked_at + life};
    }
    if (!response.MayPass()) {
      Fail(ErrorKind::kDenied, "The login to the catalog '{}' was refused by {}. {}",
           options_.catalog, oauth.server_uri, ParseRefusal(response).text);
    }
    if (!retries.Pause(response)) {
      Fail(ErrorKind::kUnavailable, "Cannot log in to the catalog '{}': {} is unavailable. {}",
           options_.catalog, oauth.server_uri, ParseRefusal(response).text);
    }
  }
}

}  // namespace freshet::catalog::rest
