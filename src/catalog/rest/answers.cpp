#include "catalog/rest/answers.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/secrets.h"
#include "base/strings.h"
#include "iceberg/json.h"

namespace freshet::catalog::rest {
namespace {

using iceberg::FindMember;
using iceberg::Json;
using iceberg::OptionalArray;
using iceberg::OptionalString;

constexpr size_t kLongestQuote = 1000;

template <typename Read>
auto Parse(std::string_view body, std::string_view what, const Read& read) {
  Json json;
  try {
    json = iceberg::ParseJson(body);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): its words quote the text.
  }
  if (!json.is_object()) {
    Fail(ErrorKind::kCorrupt, "A REST catalog's {} is not a JSON object", what);
  }
  try {
    return read(json);
  } catch (const Error& error) {
    Fail(ErrorKind::kCorrupt, "Cannot read a REST catalog's {}: {}", what, error.what());
  }
}

Properties ReadProperties(const Json& object, const char* name) {
  Properties properties;
  const Json* member = FindMember(object, name);
  if (member == nullptr) return properties;
  if (!member->is_object()) Fail(ErrorKind::kCorrupt, "'{}' is not an object", name);
  for (const auto& [key, value] : member->get_ref<const Json::object_t&>()) {
    if (value.is_null()) continue;
    const std::string& text = properties[key] =
        value.is_string() ? iceberg::AsString(value, key) : iceberg::PrintJson(value);
    if (key.ends_with("token") || key.ends_with("secret-access-key")) RememberSecret(text);
  }
  return properties;
}

// "" unless the member is text.
std::string TextOf(const Json& object, const char* name) {
  const Json* member = object.is_object() ? FindMember(object, name) : nullptr;
  return member != nullptr && member->is_string() ? iceberg::AsString(*member, name) : "";
}

}  // namespace

ConfigAnswer ParseConfig(std::string_view body) {
  return Parse(body, "configuration", [](const Json& json) {
    ConfigAnswer answer{ReadProperties(json, "defaults"), ReadProperties(json, "overrides")};
    for (const Json& endpoint : OptionalArray(json, "endpoints")) {
      answer.endpoints.push_back(iceberg::AsString(endpoint, "endpoints"));
    }
    return answer;
  });
}

TokenAnswer ParseToken(std::string_view body) {
  return Parse(body, "token", [](const Json& json) {
    TokenAnswer answer{.token = iceberg::StringMember(json, "access_token")};
    RememberSecret(answer.token);
    // Some servers give the number as text.
    const std::string life = TextOf(json, "expires_in");
    answer.life_seconds =
        life.empty() ? iceberg::OptionalLong(json, "expires_in") : ParseInteger(life);
    return answer;
  });
}

Page ParsePage(std::string_view body) {
  return Parse(body, "list", [](const Json& json) {
    Page page{.next_token = OptionalString(json, "next-page-token")};
    for (const Json& levels : OptionalArray(json, "namespaces")) {
      Namespace& name = page.namespaces.emplace_back();
      for (const Json& level : iceberg::AsArray(levels, "namespaces")) {
        name.push_back(iceberg::AsString(level, "namespaces"));
      }
    }
    for (const Json& identifier : OptionalArray(json, "identifiers")) {
      page.tables.push_back(iceberg::StringMember(identifier, "name"));
    }
    return page;
  });
}

Properties ParseNamespaceProperties(std::string_view body) {
  return Parse(body, "namespace",
               [](const Json& json) { return ReadProperties(json, "properties"); });
}

TableAnswer ParseTable(std::string_view body) {
  return Parse(body, "table", [](const Json& json) {
    TableAnswer answer{.metadata_location = OptionalString(json, "metadata-location"),
                       .config = ReadProperties(json, "config")};
    if (const Json* metadata = FindMember(json, "metadata")) {
      answer.metadata = iceberg::PrintJson(*metadata);
    }
    for (const Json& credential : OptionalArray(json, "storage-credentials")) {
      answer.credentials[iceberg::StringMember(credential, "prefix")] =
          ReadProperties(credential, "config");
    }
    return answer;
  });
}

Refusal ParseRefusal(const storage::http::Response& response) {
  if (response.status == 0) return {.text = response.failure};
  Refusal refusal;
  std::string message;
  try {
    const Json json = iceberg::ParseJson(response.body);
    const Json* error = FindMember(json, "error");
    refusal.is_from_catalog = error != nullptr && error->is_object();
    const Json& details = refusal.is_from_catalog ? *error : json;
    refusal.type = TextOf(details, refusal.is_from_catalog ? "type" : "error");
    for (const char* name : {"message", "Message", "error_description"}) {
      if (message.empty()) message = TextOf(details, name);
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a gateway's page says nothing more.
  }
  if (const std::string code = response.Header("x-amzn-errortype"); !code.empty()) {
    if (refusal.type.empty()) refusal.type = code.substr(0, code.find(':'));
    refusal.is_from_catalog |= code.starts_with("NotFound") || code.starts_with("EntityNotFound");
  }
  refusal.text = Format("HTTP {}", response.status);
  if (!refusal.type.empty()) refusal.text += " " + refusal.type;
  // Hidden before it is cut, as half a secret would no longer be recognised.
  message = Redacted(message);
  if (message.size() > kLongestQuote) message.resize(message.rfind(' ', kLongestQuote) + 1);
  if (!message.empty()) refusal.text += ": " + message;
  return refusal;
}

}  // namespace freshet::catalog::rest
