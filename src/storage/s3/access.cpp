#include "storage/s3/access.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <ranges>

#include "base/error.h"
#include "base/strings.h"
#include "storage/aws/options.h"
#include "storage/files.h"

namespace freshet::storage::s3 {
namespace {

constexpr std::string_view kPrefix = "aws.s3.";
constexpr std::string_view kAmazon = "Amazon S3";

// A bucket is the same at every endpoint of Amazon's.
std::string StoreAt(const std::string& endpoint) {
  const std::string host = ToLower(aws::HostOf(endpoint));
  const bool is_amazon =
      host.empty() || host.ends_with(".amazonaws.com") || host.ends_with(".amazonaws.com.cn");
  return std::string(is_amazon ? kAmazon : endpoint);
}

struct Entry {
  const Grants* holder;
  std::string store;
  std::shared_ptr<const Grant> grant;
};

// By prefixes that end in a slash. The newest entry of each is the last.
struct Registry {
  std::mutex mutex;
  std::map<std::string, std::vector<Entry>, std::less<>> entries;
};

Registry& TheRegistry() {
  static auto& registry = *new Registry;  // Never destroyed, as a Grants may be static too.
  return registry;
}

std::string AsFolder(std::string_view location) { return Child(Canonical(location), ""); }

// The longest prefix first, and so kAnywhere last.
std::vector<const Entry*> Covering(const Registry& registry, std::string_view folder) {
  std::vector<const Entry*> covering;
  for (; folder.size() >= kAnywhere.size();
       folder = folder.substr(0, folder.rfind('/', folder.size() - 2) + 1)) {
    const auto found = registry.entries.find(folder);
    if (found == registry.entries.end()) continue;
    for (const Entry& entry : found->second | std::views::reverse) covering.push_back(&entry);
  }
  return covering;
}

void RequireOneStore(const Registry& registry, const Entry& added) {
  const std::string& prefix = added.grant->prefix;
  std::vector<const Entry*> overlapping = Covering(registry, prefix);
  for (auto below = registry.entries.upper_bound(prefix);
       below != registry.entries.end() && below->first.starts_with(prefix); ++below) {
    for (const Entry& entry : below->second) overlapping.push_back(&entry);
  }
  for (const Entry* other : overlapping) {
    if (other->store != added.store && other->grant->owner != added.grant->owner &&
        other->grant->prefix != kAnywhere) {
      Fail(ErrorKind::kInvalid, "Cannot reach {} at {} for {}: {} already reaches {} at {}", prefix,
           added.store, added.grant->owner, other->grant->owner, other->grant->prefix,
           other->store);
    }
  }
}

}  // namespace

Encryption EncryptionFrom(std::string_view type, std::string_view key) {
  const std::string lower = ToLower(type);
  if (lower.empty() || lower == "none") return {};
  if (lower == "s3") return {"AES256", ""};
  if (lower == "kms") return {"aws:kms", std::string(key)};
  if (lower == "dsse-kms") return {"aws:kms:dsse", std::string(key)};
  Fail(ErrorKind::kUnsupported,
       "s3.sse.type '{:.50}' is not supported; only 'none', 's3', 'kms' or 'dsse-kms' is", type);
}

Access AccessFrom(const aws::Properties& properties) {
  const aws::Options options(properties, kPrefix);
  const std::string endpoint = options.Endpoint("endpoint", "AWS_ENDPOINT_URL_S3");
  // No name can be put before a host like "minio", and the environment cannot state a style.
  const bool needs_path = StoreAt(endpoint) != kAmazon && (options.Text("endpoint").empty() ||
                                                           !aws::HostOf(endpoint).contains('.'));
  return {
      .endpoint = endpoint,
      .region = aws::RegionFrom(properties, kPrefix),
      .is_path_style = options.Flag("enable_path_style_access", needs_path),
      .credentials = aws::CredentialsFrom(properties, kPrefix),
      .caches_metadata = aws::Options(properties, "").Flag("enable_iceberg_metadata_cache", true)};
}

std::vector<std::string> AccessProperties() {
  std::vector<std::string> names = aws::CredentialProperties(kPrefix);
  for (const char* name : {"enable_path_style_access", "enable_ssl", "endpoint"}) {
    names.push_back(std::string(kPrefix) + name);
  }
  return names;
}

Grants::Grants(std::string owner) : owner_(std::move(owner)) {}

Grants::~Grants() {
  // Destroyed after the lock is released: a source of credentials may own other grants.
  std::vector<std::shared_ptr<const Grant>> ended;
  Registry& registry = TheRegistry();
  const std::scoped_lock lock(registry.mutex);
  for (auto at = registry.entries.begin(); at != registry.entries.end();) {
    std::vector<Entry>& entries = at->second;
    if (const auto own = std::ranges::find(entries, this, &Entry::holder); own != entries.end()) {
      ended.push_back(std::move(own->grant));
      entries.erase(own);
    }
    at = entries.empty() ? registry.entries.erase(at) : std::next(at);
  }
}

void Grants::Add(std::string_view prefix, const Access& access) {
  if (!IsRemote(prefix)) return;
  Entry added{this, StoreAt(access.endpoint),
              std::make_shared<const Grant>(owner_, AsFolder(prefix), access)};
  Registry& registry = TheRegistry();
  const std::scoped_lock lock(registry.mutex);
  if (added.grant->prefix != kAnywhere) RequireOneStore(registry, added);
  std::vector<Entry>& entries = registry.entries[added.grant->prefix];
  if (const auto own = std::ranges::find(entries, this, &Entry::holder); own != entries.end()) {
    std::swap(*own, added);
  } else {
    entries.push_back(std::move(added));
  }
}

std::vector<std::shared_ptr<const Grant>> GrantsFor(std::string_view location) {
  const std::string folder = AsFolder(location);
  std::vector<std::shared_ptr<const Grant>> grants;
  Registry& registry = TheRegistry();
  const std::scoped_lock lock(registry.mutex);
  const std::vector<const Entry*> covering = Covering(registry, folder);
  if (covering.empty()) {
    Fail(ErrorKind::kDenied, "Cannot reach {}: no catalog or statement has access to it", location);
  }
  const Entry& best = *covering.front();
  for (const Entry* entry : covering) {
    const bool is_repeat = std::ranges::any_of(grants, [&](const auto& earlier) {
      return earlier->access.credentials == entry->grant->access.credentials;
    });
    if (!is_repeat && (entry->store == best.store || best.grant->prefix == kAnywhere)) {
      grants.push_back(entry->grant);
    }
  }
  return grants;
}

std::shared_ptr<const Grant> NearestGrant(std::string_view location) {
  const std::string folder = AsFolder(location);
  Registry& registry = TheRegistry();
  const std::scoped_lock lock(registry.mutex);
  const std::vector<const Entry*> covering = Covering(registry, folder);
  if (covering.empty() || covering.front()->grant->prefix == kAnywhere) return nullptr;
  return covering.front()->grant;
}

std::string StoreOf(std::string_view location) {
  return StoreAt(GrantsFor(location).front()->access.endpoint);
}

bool CachesMetadata(std::string_view location) {
  return GrantsFor(location).front()->access.caches_metadata;
}

}  // namespace freshet::storage::s3
