#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "storage/aws/credentials.h"

// How S3 is reached. A location says only bucket and key, so the rest comes from grants.
namespace freshet::storage::s3 {

// What new objects ask for. Objects are read alike, whatever it is.
struct Encryption {
  std::string method;   // As S3's header names it, or "" for the bucket's default.
  std::string kms_key;  // Or "" for the account's default.
};

// From the values of Iceberg's s3.sse.type and s3.sse.key. Throws kUnsupported.
Encryption EncryptionFrom(std::string_view type, std::string_view key);

struct Access {
  std::string endpoint;  // "http://host:9000", or "" for Amazon's.
  std::string region;
  bool is_path_style = false;
  std::shared_ptr<aws::CredentialSource> credentials;
  bool caches_metadata = true;
  Encryption encryption;
};

// From the properties aws.s3.* and enable_iceberg_metadata_cache; others are ignored. Without
// aws.s3.endpoint, AWS_ENDPOINT_URL_S3 and AWS_ENDPOINT_URL count. Reaches for nothing. Throws
// kInvalid.
Access AccessFrom(const aws::Properties& properties);

// The full names of the properties aws.s3.* that AccessFrom reads.
std::vector<std::string> AccessProperties();

// As a prefix: any location that is not known to lie in another store.
inline constexpr std::string_view kAnywhere = "s3://";

// The locations that one owner, such as a catalog, can reach. They hold for the whole process until
// this is destroyed. A location that no grant covers is kDenied. Thread-safe.
//
// Of the grants that cover a location, the longest prefix is tried first, then the newest. If the
// store refuses one, the next is tried, so a catalog that may only read never hinders another.
class Grants {
 public:
  // `owner` is for messages, as in "the catalog 'lake'".
  explicit Grants(std::string owner);
  Grants(const Grants&) = delete;
  Grants& operator=(const Grants&) = delete;
  ~Grants();

  // Covers the file or folder `prefix` and all below it, in place of this object's earlier grant of
  // that prefix. Cheap, and does nothing for a local location. One name cannot mean two files, so
  // it throws kInvalid if an owner of another name has an overlapping prefix at another endpoint.
  void Add(std::string_view prefix, const Access& access);

 private:
  const std::string owner_;
};

struct Grant {
  std::string owner;
  std::string prefix;
  Access access;
};

// Those to try for `location`, in order. Throws kDenied if there is none.
std::vector<std::shared_ptr<const Grant>> GrantsFor(std::string_view location);

// The first of those, or null if there is none but for kAnywhere.
std::shared_ptr<const Grant> NearestGrant(std::string_view location);

// The endpoint that `location` lies at, for the keys of caches. Throws kDenied if no grant covers
// it.
std::string StoreOf(std::string_view location);

// What the first grant to try for `location` says. Throws kDenied if there is none.
bool CachesMetadata(std::string_view location);

}  // namespace freshet::storage::s3
