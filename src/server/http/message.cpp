#include "server/http/message.h"

#include <algorithm>
#include <cstdint>
#include <ranges>

#include "base/percent.h"
#include "server/http/json_object.h"

namespace freshet::server::http {
namespace {

std::string ValueOrEmpty(const std::map<std::string, std::string>& map, const std::string& key) {
  const auto found = map.find(key);
  return found == map.end() ? "" : found->second;
}

// Without the empty parts.
std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (const auto part : std::views::split(text, separator)) {
    if (!part.empty()) parts.emplace_back(part);
  }
  return parts;
}

}  // namespace

std::string Request::Header(const std::string& name) const { return ValueOrEmpty(headers, name); }

std::string Request::Parameter(const std::string& name) const {
  return ValueOrEmpty(parameters, name);
}

void ParseTarget(std::string_view target, Request& request) {
  const size_t mark = std::min(target.find('?'), target.size());
  for (const std::string_view segment : Split(target.substr(0, mark), '/')) {
    request.path.push_back(PercentDecode(segment));
  }
  std::string query(target.substr(std::min(mark + 1, target.size())));
  std::ranges::replace(query, '+', ' ');
  for (const std::string_view pair : Split(query, '&')) {
    const size_t equals = std::min(pair.find('='), pair.size());
    request.parameters.emplace(PercentDecode(pair.substr(0, equals)),
                               PercentDecode(pair.substr(std::min(equals + 1, pair.size()))));
  }
}

Response Refusal(int status, const std::string& message) {
  // StarRocks' clients look for either key.
  return {status,
          JsonObject().Add("status", "FAILED").Add("message", message).Add("msg", message).Text()};
}

}  // namespace freshet::server::http
