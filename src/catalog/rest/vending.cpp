#include "catalog/rest/vending.h"

#include <algorithm>
#include <optional>
#include <set>

#include "base/error.h"
#include "base/strings.h"
#include "catalog/rest/options.h"
#include "iceberg/table_properties.h"
#include "storage/files.h"

namespace freshet::catalog::rest {
namespace {

namespace aws = storage::aws;

// Most loads bring new credentials. Taking some now and then follows a change of permissions.
constexpr std::chrono::minutes kKeptFor(1);

// A prefix may be as short as "s3".
bool Covers(const std::string& prefix, const std::string& folder) {
  const std::string start = storage::IsRemote(prefix) ? storage::Canonical(prefix) : prefix;
  return storage::Child(storage::Canonical(folder), "").starts_with(start);
}

// Those under the longest prefix that covers the folder, then the table's own.
Properties ConfigFor(const TableAnswer& answer, const std::string& folder) {
  const std::pair<const std::string, Properties>* best = nullptr;
  for (const auto& entry : answer.credentials) {
    if (Covers(entry.first, folder) && (!best || entry.first.size() > best->first.size())) {
      best = &entry;
    }
  }
  if (best == nullptr) return answer.config;
  Properties config = answer.config;
  config.erase("s3.session-token");  // It belongs to other keys.
  config.erase("s3.session-token-expires-at-ms");
  for (const auto& [key, value] : best->second) config[key] = value;
  return config;
}

std::optional<aws::Credentials> CredentialsIn(const Properties& config) {
  aws::Credentials credentials{
      .access_key = ValueOf(config, "s3.access-key-id"),
      .secret_key = ValueOf(config, "s3.secret-access-key"),
      .session_token = ValueOf(config, "s3.session-token"),
      .expires_millis =
          ParseInteger(ValueOf(config, "s3.session-token-expires-at-ms")).value_or(0)};
  if (credentials.access_key.empty() || credentials.secret_key.empty()) return std::nullopt;
  return credentials;
}

aws::Credentials Renewed(const Vending::Renewal& renewal, const std::string& name,
                         const std::string& folder) {
  std::string cause = "The catalog no longer gives any";
  try {
    if (auto credentials = CredentialsIn(ConfigFor(renewal(), folder))) return *credentials;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kUnavailable || error.kind() == ErrorKind::kCancelled) throw;
    cause = error.what();
  }
  Fail(ErrorKind::kDenied, "Cannot renew the credentials for the files of {}. {}", name, cause);
}

std::set<std::string> FoldersOf(const iceberg::TableMetadata& table, const TableAnswer& answer) {
  std::set<std::string> folders = {table.location};
  std::vector<std::string> others = {iceberg::MetadataFolder(table), iceberg::DataFolder(table)};
  if (!answer.metadata_location.empty()) {
    others.push_back(answer.metadata_location.substr(0, answer.metadata_location.rfind('/')));
  }
  for (const std::string& folder : others) {
    if (!folder.starts_with(storage::Child(table.location, ""))) folders.insert(folder);
  }
  for (const auto& [prefix, config] : answer.credentials) {
    if (prefix.size() > prefix.find("://") + 3) folders.insert(WithoutLastSlashes(prefix));
  }
  std::erase_if(folders, [](const std::string& folder) { return !storage::IsRemote(folder); });
  return folders;
}

}  // namespace

Vending::Vending(const CatalogDefinition& definition, bool takes_vended_credentials)
    : properties_(definition.properties),
      own_(storage::s3::AccessFrom(definition.properties)),
      takes_vended_credentials_(takes_vended_credentials),
      grants_(Format("the catalog '{}'", definition.name)) {}

storage::s3::Access Vending::AccessBy(Properties config, const Properties& settings) const {
  config.insert_range(settings);
  Properties properties = properties_;
  const auto take = [&](const char* property, const char* setting) {
    const std::string value = ValueOf(properties_, Format("iceberg.catalog.{}", setting));
    const std::string chosen = value.empty() ? ValueOf(config, setting) : value;
    if (!chosen.empty()) properties.try_emplace(property, chosen);
  };
  take("aws.s3.endpoint", "s3.endpoint");
  take("aws.s3.enable_path_style_access", "s3.path-style-access");
  // The catalog knows best where each of its buckets is.
  for (const char* setting : {"s3.region", "client.region"}) {
    if (config.contains(setting)) properties["aws.s3.region"] = config.at(setting);
  }
  storage::s3::Access access = storage::s3::AccessFrom(properties);
  access.encryption =
      storage::s3::EncryptionFrom(ValueOf(config, "s3.sse.type"), ValueOf(config, "s3.sse.key"));
  const auto lasting = CredentialsIn(settings);
  access.credentials = lasting && !properties_.contains("aws.s3.access_key")
                           ? aws::FixedCredentials(*lasting)
                           : own_.credentials;
  return access;
}

void Vending::Open(const std::string& name, const iceberg::TableMetadata& table,
                   const TableAnswer& answer, const Properties& settings, const Renewal& renewal) {
  const std::string identity = Format("{} {}", name, table.uuid);
  const auto now = std::chrono::steady_clock::now();
  // A table may name files outside its folders.
  grants_.Add(storage::s3::kAnywhere, AccessBy(answer.config, settings));
  for (const std::string& folder : FoldersOf(table, answer)) {
    const Properties config = ConfigFor(answer, folder);
    const auto offered = takes_vended_credentials_ ? CredentialsIn(config) : std::nullopt;
    storage::s3::Access access = AccessBy(config, settings);
    const std::scoped_lock lock(mutex_);
    if (offered) {
      Vended& vended = vended_[folder];
      if (vended.table != identity || now - vended.since > kKeptFor) {
        vended = {identity, now,
                  std::make_shared<aws::CredentialSource>(
                      [=] { return Renewed(renewal, name, folder); }, offered)};
      }
      access.credentials = vended.source;
    }
    grants_.Add(folder, access);
  }
}

}  // namespace freshet::catalog::rest
