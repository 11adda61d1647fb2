#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "catalog/definition.h"
#include "iceberg/json.h"
#include "storage/aws/credentials.h"
#include "storage/http/client.h"

namespace freshet::catalog::metastore {

// Calls to the AWS Glue API, which are signed JSON. They retry and throw as Metastore's do.
class GlueClient {
 public:
  // From the properties aws.glue.*. Reaches for nothing. Throws kInvalid.
  explicit GlueClient(const CatalogDefinition& definition);
  static std::vector<std::string> Keys();

  // Nothing if what it names does not exist.
  std::optional<iceberg::Json> Ask(const std::string& action, const iceberg::Json& request) const;

  // False if what it names does not exist, already exists, or has another version by now.
  bool Change(const std::string& action, const iceberg::Json& request) const;

 private:
  std::optional<storage::http::Response> Call(const std::string& action, iceberg::Json request,
                                              bool is_change) const;

  const std::string catalog_;
  const std::string region_;
  const std::string url_;
  const std::string catalog_id_;  // Empty for that of the caller's account.
  const std::shared_ptr<storage::aws::CredentialSource> credentials_;
};

}  // namespace freshet::catalog::metastore
