#pragma once

#include <functional>
#include <map>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

// Requests and responses as routes see them.
namespace freshet::server::http {

struct Request {
  std::string method;
  std::vector<std::string> path;  // Decoded segments, so one may hold a slash.
  std::map<std::string, std::string> parameters;
  std::map<std::string, std::string> headers;  // Names are in lower case, values as they were sent.
  std::stop_token stop;                        // Requested when the server stops.

  // Gives the body's next bytes, which are valid until the next call, and none at its end. Throws
  // if it is cut off or malformed, and kCancelled once stopped. A route need not read the body.
  std::function<std::string_view(const std::stop_token&)> read_body;

  // Both give "" for one that is absent.
  std::string Header(const std::string& name) const;
  std::string Parameter(const std::string& name) const;
};

// Sets the path and the parameters.
void ParseTarget(std::string_view target, Request& request);

struct Response {
  int status = 200;
  std::string content;
  std::string_view content_type = "application/json";
  std::string etag;  // With its quotes. Empty for none.
};

// A response that gives the cause as JSON.
Response Refusal(int status, const std::string& message);

}  // namespace freshet::server::http
