#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "catalog/definition.h"
#include "storage/aws/credentials.h"
#include "storage/http/client.h"

namespace freshet::catalog::rest {

struct OAuth {
  std::string token;                     // One that the user gave.
  std::string client_id, client_secret;  // Traded for tokens, if there is a secret.
  std::string server_uri;
  Properties parameters;  // The scope, and any audience or resource.
};

struct SigV4 {
  std::shared_ptr<storage::aws::CredentialSource> credentials;  // Null if nothing is signed.
  std::string service, region;
};

// Amazon's endpoints lack parts of the protocol.
enum class Service { kStandard, kGlue, kS3Tables };

// What a REST catalog's properties mean.
struct Options {
  std::string catalog;  // Freshet's name for it.
  std::string uri;      // Without a slash at the end.
  std::string warehouse;
  // The properties that start with "iceberg.catalog.", without that: the names in Iceberg's own
  // client, under which the server may give defaults and overrides.
  Properties settings;
  storage::http::Request blank_request;  // Has the timeouts and the user's headers.
  int most_retries = 0;
  OAuth oauth;
  SigV4 sigv4;
  Service service = Service::kStandard;
  bool has_nested_namespaces = false;
  bool takes_vended_credentials = true;
  bool asks_for_views = true;
  bool keeps_metadata = true;
};

// Throws kInvalid or kUnsupported.
Options ReadOptions(const CatalogDefinition& definition);

// "" if there is no such key.
std::string ValueOf(const Properties& properties, const std::string& key);

std::string WithoutLastSlashes(std::string uri);

}  // namespace freshet::catalog::rest
