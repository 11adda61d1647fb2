#pragma once

#include <map>
#include <string>
#include <vector>

// Requests and responses as routes see them, free of the HTTP library.
namespace freshet::server::http {

struct Request {
  std::string method;
  std::vector<std::string> path;  // Decoded segments, so one may hold a slash.
  std::map<std::string, std::string> parameters;
};

struct Response {
  int status = 200;
  std::string json;  // Empty for no body.
};

}  // namespace freshet::server::http
