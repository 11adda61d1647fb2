#include "storage/aws/options.h"

#include <cstdlib>

#include "base/error.h"
#include "base/strings.h"

namespace freshet::storage::aws {

std::string Environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::string Options::Text(std::string_view name) const {
  const auto found = properties_.find(FullName(name));
  return found == properties_.end() ? "" : std::string(Trim(found->second));
}

bool Options::Flag(std::string_view name, bool otherwise) const {
  const std::string text = ToLower(Text(name));
  if (text.empty()) return otherwise;
  if (text != "true" && text != "false") {
    Fail(ErrorKind::kInvalid, "The property '{}' must be true or false, not '{}'", FullName(name),
         Text(name));
  }
  return text == "true";
}

std::string Options::Endpoint(std::string_view name, const char* variable) const {
  const bool uses_ssl = Flag("enable_ssl", true);
  std::string url = Text(name);
  if (url.empty()) url = Environment(variable);
  if (url.empty()) url = Environment("AWS_ENDPOINT_URL");
  if (url.empty()) return url;
  if (!url.contains("://")) url.insert(0, uses_ssl ? "https://" : "http://");
  const bool is_http = url.starts_with("http://") || url.starts_with("https://");
  if (!is_http || HostOf(url).empty() || url.find_first_of(" \t\r\n@?#") != std::string::npos) {
    Fail(ErrorKind::kInvalid, "'{}' must be a host, or a URL like http://host:9000, not '{}'",
         FullName(name), url);
  }
  while (url.ends_with('/')) url.pop_back();
  return url;
}

std::string_view AuthorityOf(std::string_view url) {
  if (const size_t scheme = url.find("://"); scheme != std::string_view::npos) {
    url.remove_prefix(scheme + 3);
  }
  return url.substr(0, url.find_first_of("/?"));
}

std::string_view HostOf(std::string_view url) {
  const std::string_view authority = AuthorityOf(url);
  return authority.substr(
      0, authority.starts_with('[') ? authority.find(']') + 1 : authority.find(':'));
}

}  // namespace freshet::storage::aws
