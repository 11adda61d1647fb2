#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace freshet::storage::aws {

using Properties = std::map<std::string, std::string>;

struct Credentials {
  std::string access_key;
  std::string secret_key;
  std::string session_token;
  int64_t expires_millis = 0;  // Since 1970; 0 if they last, or nobody said.

  bool operator==(const Credentials&) const = default;
};

// Credentials that are fetched when first needed, and again shortly before they expire. Their
// secrets are passed to RememberSecret. Thread-safe.
class CredentialSource {
 public:
  // `fetch` runs in one thread at a time, and must not use this source. It throws kDenied or
  // kUnavailable. `first`, if given, is used until it expires or is rejected.
  explicit CredentialSource(std::function<Credentials()> fetch,
                            std::optional<Credentials> first = std::nullopt);

  // Does not wait for another thread's renewal while the present credentials last.
  Credentials Get();

  // For when a service says that `used` has expired. Gives whether Get now has others to offer.
  bool Renew(const Credentials& used);

 private:
  struct Held {
    Credentials credentials;
    int64_t renew_at_millis = 0;
  };

  std::optional<Held> Current();
  Credentials Adopt(Credentials credentials);

  const std::function<Credentials()> fetch_;
  std::mutex fetching_;  // Taken before mutex_.
  std::mutex mutex_;
  std::optional<Held> current_;
};

std::shared_ptr<CredentialSource> FixedCredentials(Credentials credentials);

// From StarRocks' properties under `prefix`, such as "aws.s3." or "aws.glue.": keys, an instance
// profile or a web identity, else the SDK's default chain; then iam_role_arn is assumed, if given.
// Reaches for nothing. Throws kInvalid.
std::shared_ptr<CredentialSource> CredentialsFrom(const Properties& properties,
                                                  std::string_view prefix);

// The full names of all that CredentialsFrom and RegionFrom read.
std::vector<std::string> CredentialProperties(std::string_view prefix);

// The property `prefix`region, else AWS_REGION or AWS_DEFAULT_REGION, else us-east-1.
std::string RegionFrom(const Properties& properties, std::string_view prefix);

// Whether an AWS error code, such as ExpiredToken, calls for CredentialSource::Renew.
bool MeansExpired(std::string_view error_code);

}  // namespace freshet::storage::aws
