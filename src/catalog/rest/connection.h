#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/rest/answers.h"
#include "catalog/rest/effect.h"
#include "catalog/rest/login.h"
#include "catalog/rest/options.h"

namespace freshet::catalog::rest {

using storage::http::Response;

struct Call {
  std::string action;  // For messages, as in "load the table 'db.t'".
  std::string method = "GET";
  std::string path;  // What follows "/v1/{prefix}/", escaped and with its query.
  std::string body;
  storage::http::Headers headers;
  std::string table_token;  // If the catalog has given the table a token of its own.
};

struct Outcome {
  Effect effect;      // kMade, kImpossible, or kPossible if it was refused for another reason.
  Response response;  // The last. It is a success unless the effect was learnt by looking.
};

// The server's configuration, merged with the user's.
struct Config {
  Properties settings;
  std::vector<std::string> endpoints;
  std::string base_url;  // Up to the slash after the prefix.
};

// Requests to one catalog, with their login and retries. Every call may throw kDenied, kUnavailable
// and kCancelled. Thread-safe.
class Connection {
 public:
  explicit Connection(Options options) : options_(std::move(options)) {}

  const Options& options() const { return options_; }

  // Fetched when first needed. Throws kInvalid if the server does not know the warehouse.
  const Config& config();

  // For a call that changes nothing. Gives a success, or a refusal for the caller to interpret.
  Response Ask(const Call& call);

  // Makes a change at most once. If an answer is lost or is a conflict, `look` tells what became of
  // it, and it is sent again while it is still possible. So it must be one that the catalog refuses
  // once it has been made. Throws kOutcomeUnknown, or another error if nothing has changed.
  Outcome Change(const Call& call, const std::function<Effect()>& look);

  // Throws the error for a refusal that means nothing special to the caller.
  [[noreturn]] void FailRefused(const Call& call, const Response& response) const;

 private:
  // Repeats a request until it has an answer that will not pass, or one that leaves a change in
  // doubt.
  Response Send(const Call& call, const std::string& url, bool is_change,
                storage::http::Retries& retries);
  Config FetchConfig();

  const Options options_;
  Login login_{options_};
  std::mutex mutex_;
  std::unique_ptr<const Config> config_;  // Set once.
};

// Whether the catalog itself says that what was named does not exist.
bool IsNotFound(const Response& response);

}  // namespace freshet::catalog::rest
