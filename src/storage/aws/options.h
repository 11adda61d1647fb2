#pragma once

#include <string>
#include <string_view>

#include "storage/aws/credentials.h"

// Reading AWS's settings from properties and from the environment.
namespace freshet::storage::aws {

// "" if it is not set.
std::string Environment(const char* name);

// The properties whose names start with one prefix. An empty one counts as absent.
class Options {
 public:
  Options(const Properties& properties, std::string_view prefix)
      : properties_(properties), prefix_(prefix) {}

  std::string FullName(std::string_view name) const { return prefix_ + std::string(name); }
  std::string Text(std::string_view name) const;
  // Throws kInvalid unless it is true or false.
  bool Flag(std::string_view name, bool otherwise = false) const;

  // The property `name`, else the environment's `variable`, else AWS_ENDPOINT_URL, as a URL without
  // a slash at its end; or "". One without a scheme gets it from enable_ssl. Throws kInvalid.
  std::string Endpoint(std::string_view name, const char* variable) const;

 private:
  const Properties& properties_;
  const std::string prefix_;
};

// The "host:9000" and the "host" of "http://host:9000/path".
std::string_view AuthorityOf(std::string_view url);
std::string_view HostOf(std::string_view url);

}  // namespace freshet::storage::aws
