#include "catalog/rest/options.h"

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "base/strings.h"

namespace freshet::catalog::rest {
namespace {

namespace aws = storage::aws;

constexpr std::string_view kPrefix = "iceberg.catalog.";
constexpr std::string_view kHeaderPrefix = "iceberg.catalog.header.";

// These follow kPrefix.
constexpr const char* kSettings[] = {
    "uri", "warehouse", "prefix", "security", "rest.auth.type", "vended-credentials-enabled",
    "rest.nested-namespace-enabled", "rest.view-endpoints-enabled", "namespace-separator",
    "rest-page-size", "rest.client.connection-timeout-ms", "rest.client.socket-timeout-ms",
    "rest.client.max-retries",
    // OAuth2, as StarRocks spells it and as Iceberg does.
    "oauth2.credential", "oauth2.token", "oauth2.scope", "oauth2.server-uri", "oauth2.audience",
    "credential", "token", "scope", "oauth2-server-uri", "audience", "resource",
    // Signatures.
    "rest.sigv4-enabled", "rest.signing-name", "rest.signing-region", "rest.access-key-id",
    "rest.secret-access-key", "rest.session-token",
    // Storage.
    "s3.endpoint", "s3.region", "s3.path-style-access", "s3.access-key-id", "s3.secret-access-key",
    "s3.session-token",
    // No effect: they tune Iceberg's Java client.
    "snapshot-loading-mode", "rest-metrics-reporting-enabled", "token-refresh-enabled",
    "token-exchange-enabled", "oauth2.token-refresh-enabled", "oauth2.token-exchange-enabled",
    "rest.client.max-connections", "rest.client.connections-per-route"};

// These may follow kPrefix, or stand alone.
constexpr const char* kClientSettings[] = {"client.region", "client.assume-role.arn",
                                           "client.assume-role.external-id",
                                           "client.assume-role.region"};

std::string Key(std::string_view setting) { return Format("{}{}", kPrefix, setting); }

// StarRocks hands every property to Iceberg's client, so the prefix may be left out.
CatalogDefinition WithPrefixes(const CatalogDefinition& given) {
  CatalogDefinition definition = given;
  for (const auto& [key, value] : given.properties) {
    if (!std::ranges::contains(kSettings, key) && !key.starts_with("header.")) continue;
    definition.properties.erase(key);
    if (definition.properties.try_emplace(Key(key), value).first->second == value) continue;
    Fail(ErrorKind::kInvalid, "'{}' and '{}' are one property, but have different values", key,
         Key(key));
  }
  return definition;
}

void CheckKeys(const CatalogDefinition& definition) {
  std::vector<std::string> known = aws::CredentialProperties("aws.glue.");
  for (const char* setting : kSettings) known.push_back(Key(setting));
  for (const char* setting : kClientSettings) known.insert(known.end(), {setting, Key(setting)});
  for (const auto& [key, value] : definition.properties) {
    if (key.starts_with(kHeaderPrefix)) known.push_back(key);
  }
  definition.CheckKeys(std::move(known));
}

// The first of these settings that is given, or "".
std::string FirstOf(const Options& options, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (std::string value = ValueOf(options.settings, name); !value.empty()) return value;
  }
  return "";
}

int64_t Number(const Options& options, const char* name, int64_t least, int64_t absent) {
  constexpr int64_t kMost = 1'000'000'000;
  const auto found = options.settings.find(name);
  if (found == options.settings.end()) return absent;
  const std::optional<int64_t> number = ParseInteger(found->second);
  if (!number || *number < least || *number > kMost) {
    Fail(ErrorKind::kInvalid, "{} must be a whole number from {} to {}, not '{}'", Key(name), least,
         kMost, found->second);
  }
  return *number;
}

bool IsHttp(std::string_view uri) {
  return (uri.starts_with("http://") || uri.starts_with("https://")) &&
         std::ranges::none_of(uri, [](unsigned char c) { return c <= ' '; });
}

// Gives "" if it is absent.
std::string Scheme(const Options& options, const char* name,
                   const std::vector<std::string>& supported) {
  std::string scheme = ToLower(ValueOf(options.settings, name));
  if (scheme.empty() || std::ranges::contains(supported, scheme)) return scheme;
  Fail(ErrorKind::kUnsupported, "{} '{}' is not supported; only '{}' is.{}", Key(name), scheme,
       Join(supported, "' or '"),
       scheme == "jwt" ? " Refreshes run with no user logged in, so there is no token to pass on"
                       : "");
}

OAuth ReadOAuth(const Options& options) {
  OAuth oauth{.token = FirstOf(options, {"oauth2.token", "token"}),
              .client_secret = FirstOf(options, {"oauth2.credential", "credential"}),
              .server_uri = FirstOf(options, {"oauth2.server-uri", "oauth2-server-uri"}),
              .parameters = {{"scope", FirstOf(options, {"oauth2.scope", "scope"})},
                             {"audience", FirstOf(options, {"oauth2.audience", "audience"})},
                             {"resource", FirstOf(options, {"resource"})}}};
  std::erase_if(oauth.parameters, [](const auto& parameter) { return parameter.second.empty(); });
  oauth.parameters.try_emplace("scope", "catalog");
  if (const size_t colon = oauth.client_secret.find(':'); colon != std::string::npos) {
    oauth.client_id = oauth.client_secret.substr(0, colon);
    oauth.client_secret.erase(0, colon + 1);
    if (oauth.client_secret.empty()) {
      Fail(ErrorKind::kInvalid, "{} has no secret after its colon", Key("oauth2.credential"));
    }
  }
  if (oauth.server_uri.empty()) oauth.server_uri = "v1/oauth/tokens";
  if (!oauth.server_uri.contains("://")) {
    oauth.server_uri =
        options.uri + (oauth.server_uri.starts_with('/') ? "" : "/") + oauth.server_uri;
  }
  if (!IsHttp(oauth.server_uri)) {
    Fail(ErrorKind::kInvalid, "{} must be an http:// or https:// URI", Key("oauth2.server-uri"));
  }
  return oauth;
}

// Signs with the catalog's own keys, else as for Glue, else as for S3.
SigV4 ReadSigV4(const CatalogDefinition& definition, const Options& options) {
  Properties identity = definition.properties;
  const bool has_glue_identity = std::ranges::any_of(identity, [](const auto& property) {
    return property.first.starts_with("aws.glue.") && property.first != "aws.glue.region";
  });
  const std::string prefix = has_glue_identity ? "aws.glue." : "aws.s3.";
  const auto take = [&](const char* name, const char* setting) {
    const std::string value = ValueOf(options.settings, setting);
    if (!value.empty()) identity[prefix + name] = value;
  };
  const bool has_key = options.settings.contains("rest.access-key-id");
  if (has_key != options.settings.contains("rest.secret-access-key")) {
    Fail(ErrorKind::kInvalid, "{} and {} must be given together", Key("rest.access-key-id"),
         Key("rest.secret-access-key"));
  }
  if (has_key) {
    for (const char* name : {"session_token", "use_instance_profile", "use_web_identity_token_file",
                             "use_aws_sdk_default_behavior", "iam_role_arn", "external_id"}) {
      identity.erase(prefix + name);
    }
    take("access_key", "rest.access-key-id");
    take("secret_key", "rest.secret-access-key");
    take("session_token", "rest.session-token");
  }
  take("iam_role_arn", "client.assume-role.arn");
  take("external_id", "client.assume-role.external-id");

  std::string region =
      FirstOf(options, {"rest.signing-region", "client.assume-role.region", "client.region"});
  if (region.empty()) {
    region =
        aws::RegionFrom(identity, identity.contains("aws.glue.region") ? "aws.glue." : "aws.s3.");
  }
  identity.try_emplace(prefix + "region", region);
  return {.credentials = aws::CredentialsFrom(identity, prefix),
          .service = definition.Optional(Key("rest.signing-name"), "execute-api"),
          .region = region};
}

Service ServiceOf(const Options& options) {
  const bool is_glue = options.sigv4.service == "glue";
  if (options.sigv4.service == "s3tables" ||
      (is_glue && options.warehouse.contains("s3tablescatalog"))) {
    return Service::kS3Tables;
  }
  return is_glue ? Service::kGlue : Service::kStandard;
}

void ReadLogin(const CatalogDefinition& definition, Options& options) {
  const std::string security = Scheme(options, "security", {"none", "oauth2"});
  const std::string type = Scheme(options, "rest.auth.type", {"none", "oauth2", "sigv4"});
  options.oauth = ReadOAuth(options);
  if ((security == "oauth2" || type == "oauth2") && options.oauth.token.empty() &&
      options.oauth.client_secret.empty()) {
    Fail(ErrorKind::kInvalid, R"(OAuth2 needs the property '{}', as "id:secret", or '{}')",
         Key("oauth2.credential"), Key("oauth2.token"));
  }
  if (definition.Flag(Key("rest.sigv4-enabled"), type == "sigv4")) {
    options.sigv4 = ReadSigV4(definition, options);
  }
}

Options ReadPrefixed(const CatalogDefinition& definition) {
  CheckKeys(definition);
  Options options{
      .catalog = definition.name,
      .uri = WithoutLastSlashes(definition.Require(kUriProperty, "https://host/api/catalog")),
      .warehouse = definition.Optional(kWarehouseProperty),
      .has_nested_namespaces = definition.Flag(Key("rest.nested-namespace-enabled"), false),
      .takes_vended_credentials = definition.Flag(Key("vended-credentials-enabled"), true),
      .asks_for_views = definition.Flag(Key("rest.view-endpoints-enabled"), true),
      .keeps_metadata = definition.Flag("enable_iceberg_metadata_cache", true)};
  if (!IsHttp(options.uri) || options.uri.find_first_of("?#") != std::string::npos) {
    Fail(ErrorKind::kInvalid,
         "{} must be an http:// or https:// URI without a query, as in https://host/api/catalog",
         kUriProperty);
  }
  storage::http::Request& blank = options.blank_request;
  for (const auto& [key, value] : definition.properties) {
    if (key.starts_with(kHeaderPrefix)) {
      blank.headers.emplace_back(key.substr(kHeaderPrefix.size()), value);
    } else if (key.starts_with(kPrefix)) {
      options.settings[key.substr(kPrefix.size())] = value;
    } else if (key.starts_with("client.")) {
      options.settings[key] = value;
    }
  }
  blank.connect_timeout = std::chrono::milliseconds(
      Number(options, "rest.client.connection-timeout-ms", 1, blank.connect_timeout.count()));
  blank.silence_timeout = std::chrono::milliseconds(
      Number(options, "rest.client.socket-timeout-ms", 1, blank.silence_timeout.count()));
  options.most_retries = Number(options, "rest.client.max-retries", 0, 6);
  Number(options, "rest-page-size", 1, 0);  // Only checked here, as the server may set it too.
  ReadLogin(definition, options);
  options.service = ServiceOf(options);
  return options;
}

}  // namespace

Options ReadOptions(const CatalogDefinition& definition) {
  return ReadPrefixed(WithPrefixes(definition));
}

std::string ValueOf(const Properties& properties, const std::string& key) {
  const auto found = properties.find(key);
  return found == properties.end() ? "" : found->second;
}

std::string WithoutLastSlashes(std::string uri) {
  while (uri.ends_with('/')) uri.pop_back();
  return uri;
}

}  // namespace freshet::catalog::rest
