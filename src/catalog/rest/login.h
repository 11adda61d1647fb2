#pragma once

#include <chrono>
#include <mutex>
#include <string>

#include "catalog/rest/options.h"

namespace freshet::catalog::rest {

// Tells a catalog who is asking, by a bearer token, a signature or both. Thread-safe.
class Login {
 public:
  // What a request was sent with.
  struct Proof {
    std::string token;
    storage::aws::Credentials credentials;
  };

  // `options` must outlive it.
  explicit Login(const Options& options) : options_(options), token_{options.oauth.token} {}

  // Adds headers to a request that is otherwise complete, with `table_token` in place of the
  // catalog's if it is given. May fetch a token, and so throws kDenied and kUnavailable.
  Proof Authorize(storage::http::Request& request, const std::string& table_token);

  // Gives whether the response refuses `used` for having expired, and there is other proof to try.
  bool Renew(const Proof& used, const storage::http::Response& response);

 private:
  using Clock = std::chrono::steady_clock;

  struct Token {
    std::string text;
    Clock::time_point renew_at = Clock::time_point::max();
    Clock::time_point expires_at = Clock::time_point::max();
  };

  std::string CurrentToken();
  Token FetchToken(int most_retries) const;

  const Options& options_;
  std::mutex mutex_;  // Not held during a request, so that waiting for one can be cancelled.
  Token token_;
};

}  // namespace freshet::catalog::rest
