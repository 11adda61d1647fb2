#include "catalog/definition.h"

#include <algorithm>

#include "base/error.h"
#include "base/secrets.h"
#include "base/strings.h"
#include "catalog/hadoop_catalog.h"
#include "catalog/jdbc_catalog.h"
#include "catalog/metastore/glue.h"
#include "catalog/metastore/hive.h"
#include "catalog/metastore/metastore_catalog.h"
#include "catalog/rest/rest_catalog.h"
#include "storage/s3/access.h"
#include "storage/s3/unsupported.h"

namespace freshet::catalog {
namespace {

constexpr const char* kType = "type";
constexpr const char* kCatalogType = "iceberg.catalog.type";
constexpr const char* kAccessControl = "catalog.access.control";

// They tune StarRocks' caches and planner, or name its Java classes. Here every statement sees the
// latest commit.
constexpr const char* kWithoutEffect[] = {"enable_iceberg_table_cache",
                                          "iceberg_meta_cache_ttl_sec",
                                          "iceberg_table_cache_ttl_sec",
                                          "iceberg_table_cache_refresh_interval_sec",
                                          "iceberg_table_cache_memory_usage_ratio",
                                          "iceberg_data_file_cache_memory_usage_ratio",
                                          "iceberg_delete_file_cache_memory_usage_ratio",
                                          "iceberg_manifest_cache_with_column_statistics",
                                          "iceberg_manifest_cache_max_num",
                                          "iceberg_job_planning_thread_num",
                                          "refresh_iceberg_manifest_min_length",
                                          "enable_metastore_cache",
                                          "metastore_cache_refresh_interval_sec",
                                          "metastore_cache_ttl_sec",
                                          "enable_remote_file_cache",
                                          "remote_file_cache_refresh_interval_sec",
                                          "remote_file_cache_ttl_sec",
                                          "client.factory",
                                          "iceberg.catalog.client.factory",
                                          "io-impl",
                                          "iceberg.catalog.io-impl"};

// Gives the kind in lower case. The first that is supported serves as the example.
std::string RequireKind(const CatalogDefinition& definition, const std::string& key,
                        const std::vector<std::string>& supported) {
  if (!definition.properties.contains(key)) {
    // A misspelling is the better thing to report.
    const std::vector<std::string> wanted = {key};
    for (const auto& [other, value] : definition.properties) {
      const std::string advice = DidYouMean(other, wanted);
      if (advice.empty() || other == kUriProperty) continue;
      Fail(ErrorKind::kInvalid, "Unknown catalog property '{}'.{}", other, advice);
    }
  }
  const std::string kind = definition.Require(key, supported.front());
  if (!std::ranges::contains(supported, ToLower(kind))) {
    Fail(ErrorKind::kUnsupported, "Catalogs whose {} is '{}' are not supported; only '{}' is", key,
         kind, Join(supported, "' or '"));
  }
  return ToLower(kind);
}

}  // namespace

void CatalogDefinition::CheckKeys(std::vector<std::string> own) const {
  own.insert(own.end(), {kType, kCatalogType, kAccessControl, "enable_iceberg_metadata_cache"});
  own.append_range(kWithoutEffect);
  own.append_range(storage::s3::AccessProperties());
  for (const auto& [key, value] : properties) {
    if (std::ranges::contains(own, key)) continue;
    storage::s3::RefuseUnsupported(key);
    for (const std::string_view store : {"azure.", "gcp.", "hadoop.", "dfs."}) {
      if (!key.starts_with(store)) continue;
      Fail(ErrorKind::kUnsupported,
           "The catalog property '{}' is not supported: tables must be on S3 or on the local file "
           "system",
           key);
    }
    Fail(ErrorKind::kInvalid, "Unknown catalog property '{}'.{}", key, DidYouMean(key, own));
  }
}

std::string CatalogDefinition::Require(const std::string& key, std::string_view example) const {
  const auto found = properties.find(key);
  if (found != properties.end()) return found->second;
  Fail(ErrorKind::kInvalid, R"(The catalog needs the property '{}', as in "{}" = "{}")", key, key,
       example);
}

std::string CatalogDefinition::Optional(const std::string& key, const std::string& absent) const {
  const auto found = properties.find(key);
  return found == properties.end() ? absent : found->second;
}

bool CatalogDefinition::Chooses(const std::string& key, const std::string& other,
                                const std::string& usual) const {
  const std::string value = Optional(key, usual);
  if (!EqualsIgnoreCase(value, other) && !EqualsIgnoreCase(value, usual)) {
    Fail(ErrorKind::kInvalid, "{} must be '{}' or '{}', not '{}'", key, other, usual, value);
  }
  return EqualsIgnoreCase(value, other);
}

bool CatalogDefinition::Flag(const std::string& key, bool absent) const {
  return properties.contains(key) ? Chooses(key, "true", "false") : absent;
}

std::shared_ptr<Catalog> MakeCatalog(const CatalogDefinition& definition) {
  for (const auto& [key, value] : definition.properties) RememberProperty(key, value);
  RequireKind(definition, kType, {"iceberg"});
  const std::string kind =
      RequireKind(definition, kCatalogType, {"jdbc", "hadoop", "rest", "glue", "hive"});
  const std::string control = ToLower(definition.Optional(kAccessControl, "native"));
  if (control != "native" && control != "allowall") {
    Fail(ErrorKind::kUnsupported, "{} '{}' is not supported; only 'native' or 'allowall' is",
         kAccessControl, control);
  }
  if (kind == "jdbc") return MakeJdbcCatalog(definition);
  if (kind == "hadoop") return MakeHadoopCatalog(definition);
  if (kind == "rest") return MakeRestCatalog(definition);
  return std::make_shared<metastore::MetastoreCatalog>(
      definition,
      kind == "glue" ? metastore::MakeGlue(definition) : metastore::MakeHive(definition));
}

}  // namespace freshet::catalog
