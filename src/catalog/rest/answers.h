#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/definition.h"
#include "storage/http/client.h"

// What a REST catalog says, as plain data. An answer of another shape throws kCorrupt, in words
// that never quote it, since it may hold secrets. The secrets found are passed to RememberSecret.
namespace freshet::catalog::rest {

using Namespace = std::vector<std::string>;

struct ConfigAnswer {
  Properties defaults, overrides;
  std::vector<std::string> endpoints;  // As in "GET /v1/{prefix}/namespaces". Empty if not said.
};
ConfigAnswer ParseConfig(std::string_view body);

struct TokenAnswer {
  std::string token;
  std::optional<int64_t> life_seconds;
};
TokenAnswer ParseToken(std::string_view body);

// Of a list of either namespaces or tables.
struct Page {
  std::vector<Namespace> namespaces;
  std::vector<std::string> tables;
  std::string next_token;  // "" on the last page.
};
Page ParsePage(std::string_view body);

Properties ParseNamespaceProperties(std::string_view body);

// To a load, a creation or a commit. A request for credentials gives only those.
struct TableAnswer {
  std::string metadata_location;
  std::string metadata;  // As JSON.
  Properties config;
  std::map<std::string, Properties> credentials;  // By the prefix of the locations that they open.
};
TableAnswer ParseTable(std::string_view body);

// Why a request failed, as the catalog, an OAuth2 server or AWS says it.
struct Refusal {
  std::string type;  // Such as "NoSuchTableException". May be "".
  std::string text;  // For messages: the status, the type and the server's words.
  // Whether it has the shape that the protocol gives errors, which those of a gateway lack.
  bool is_from_catalog = false;
};
// Never throws kCorrupt.
Refusal ParseRefusal(const storage::http::Response& response);

}  // namespace freshet::catalog::rest
