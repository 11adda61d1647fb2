#include "catalog/definition.h"

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "base/strings.h"
#include "catalog/hadoop_catalog.h"
#include "catalog/jdbc_catalog.h"
#include "storage/files.h"

namespace freshet::catalog {
namespace {

constexpr const char* kType = "type";
constexpr const char* kCatalogType = "iceberg.catalog.type";
constexpr const char* kUri = "iceberg.catalog.uri";
constexpr const char* kWarehouse = "iceberg.catalog.warehouse";
constexpr const char* kStoredName = "iceberg.catalog.jdbc.catalog-name";

void CheckKeys(const Properties& properties) {
  static const std::vector<std::string> known = {
      kType, kCatalogType, kUri, kWarehouse, kStoredName,
      // No effect: SQLite has no users.
      "iceberg.catalog.jdbc.user", "iceberg.catalog.jdbc.password",
      "iceberg.catalog.jdbc.init-catalog-tables", "iceberg.catalog.jdbc.schema-version",
      // No effect: every statement sees the latest commit.
      "enable_iceberg_metadata_cache", "enable_iceberg_table_cache", "iceberg_meta_cache_ttl_sec",
      "iceberg_table_cache_ttl_sec", "iceberg_table_cache_refresh_interval_sec",
      "iceberg_table_cache_memory_usage_ratio", "iceberg_data_file_cache_memory_usage_ratio",
      "iceberg_delete_file_cache_memory_usage_ratio",
      "iceberg_manifest_cache_with_column_statistics"};
  for (const auto& [key, value] : properties) {
    if (std::ranges::contains(known, key)) continue;
    if (key.starts_with("aws.") || key.starts_with("azure.") || key.starts_with("gcp.")) {
      Fail(ErrorKind::kUnsupported,
           "The catalog property '{}' is not supported: tables must be on the local file system",
           key);
    }
    Fail(ErrorKind::kInvalid, "Unknown catalog property '{}'.{}", key, DidYouMean(key, known));
  }
}

std::string Require(const Properties& properties, const std::string& key,
                    std::string_view example) {
  const auto found = properties.find(key);
  if (found != properties.end()) return found->second;
  CheckKeys(properties);  // A misspelling is the better thing to report.
  Fail(ErrorKind::kInvalid, R"(The catalog needs the property '{}', as in "{}" = "{}")", key, key,
       example);
}

// Gives the kind in lower case. The first that is supported serves as the example.
std::string RequireKind(const Properties& properties, const std::string& key,
                        const std::vector<std::string>& supported) {
  const std::string kind = Require(properties, key, supported.front());
  if (!std::ranges::contains(supported, ToLower(kind))) {
    Fail(ErrorKind::kUnsupported, "Catalogs whose {} is '{}' are not supported; only '{}' is", key,
         kind, Join(supported, "' or '"));
  }
  return ToLower(kind);
}

// The messages leave the URI out, since those of other drivers can hold a password.
std::string SqlitePath(std::string_view uri) {
  constexpr std::string_view kJdbc = "jdbc:";
  constexpr std::string_view kSqlite = "jdbc:sqlite:";
  constexpr std::string_view kFile = "file:";
  if (uri.starts_with(kJdbc) && !uri.starts_with(kSqlite)) {
    const std::string_view rest = uri.substr(kJdbc.size());
    Fail(ErrorKind::kUnsupported, "The JDBC driver '{}' is not supported; only 'sqlite' is",
         rest.substr(0, rest.find(':')));
  }
  std::string_view path = uri.starts_with(kSqlite) ? uri.substr(kSqlite.size()) : "";
  if (path.starts_with(kFile)) path.remove_prefix(kFile.size());
  while (path.starts_with("//")) path.remove_prefix(1);
  if (!path.starts_with('/') || path.contains('?') || path.contains('\0')) {
    Fail(ErrorKind::kInvalid,
         "{} must be an absolute path without options, as in jdbc:sqlite:/lake/catalog.db", kUri);
  }
  return std::string(path);
}

std::shared_ptr<Catalog> MakeHadoopCatalog(const CatalogDefinition& definition) {
  const std::string warehouse = Require(definition.properties, kWarehouse, "file:///lake");
  CheckKeys(definition.properties);
  for (const auto& [key, value] : definition.properties) {
    if (key == kUri || key.starts_with("iceberg.catalog.jdbc.")) {
      Fail(ErrorKind::kInvalid, "The property '{}' is not for a Hadoop catalog", key);
    }
  }
  if (!storage::LocalPath(warehouse).starts_with('/')) {
    Fail(ErrorKind::kInvalid, "{} must be an absolute path, as in file:///lake", kWarehouse);
  }
  return std::make_shared<HadoopCatalog>(definition.name, warehouse);
}

}  // namespace

std::shared_ptr<Catalog> MakeCatalog(const CatalogDefinition& definition) {
  const Properties& properties = definition.properties;
  RequireKind(properties, kType, {"iceberg"});
  if (RequireKind(properties, kCatalogType, {"jdbc", "hadoop"}) == "hadoop") {
    return MakeHadoopCatalog(definition);
  }
  std::string path = SqlitePath(Require(properties, kUri, "jdbc:sqlite:/lake/catalog.db"));
  CheckKeys(properties);
  const auto stored_name = properties.find(kStoredName);
  return std::make_shared<JdbcCatalog>(
      definition.name, std::move(path),
      stored_name == properties.end() ? definition.name : stored_name->second);
}

bool IsSecretProperty(std::string_view key) { return key.ends_with("password"); }

}  // namespace freshet::catalog
