#include "storage/aws/credentials.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/secrets.h"
#include "storage/aws/options.h"
#include "storage/aws/providers.h"

namespace freshet::storage::aws {
namespace {

constexpr int64_t kRenewAheadMillis = int64_t{5} * 60 * 1000;
constexpr int64_t kShortestUseMillis = 250;

// Five minutes before they expire, or after half of what is left if that is later. Those that seem
// expired already, as when clocks differ, are still not fetched for every request.
int64_t RenewalTime(const Credentials& credentials) {
  if (credentials.expires_millis == 0) return std::numeric_limits<int64_t>::max();
  const int64_t now = NowMillis();
  const int64_t left = credentials.expires_millis - now;
  return now + std::max({left - kRenewAheadMillis, left / 2, kShortestUseMillis});
}

std::shared_ptr<CredentialSource> Source(std::function<Credentials()> fetch) {
  return std::make_shared<CredentialSource>(std::move(fetch));
}

// Who the process is before it assumes any role. The order is StarRocks'.
std::shared_ptr<CredentialSource> Identity(const Options& options, const Sts& sts) {
  const bool uses_chain = options.Flag("use_aws_sdk_default_behavior");
  const bool uses_instance = options.Flag("use_instance_profile");
  const bool uses_web_identity = options.Flag("use_web_identity_token_file");
  Credentials keys{options.Text("access_key"), options.Text("secret_key"),
                   options.Text("session_token")};
  if (keys.access_key.empty() != keys.secret_key.empty()) {
    Fail(ErrorKind::kInvalid, "The properties '{}' and '{}' must be given together",
         options.FullName("access_key"), options.FullName("secret_key"));
  }
  if (!uses_chain) {
    if (uses_instance) return Source(FromInstanceProfile);
    if (uses_web_identity) return Source([sts] { return FromWebIdentity(sts); });
    if (!keys.access_key.empty()) return FixedCredentials(std::move(keys));
  }
  return Source([sts] { return FromDefaultChain(sts); });
}

}  // namespace

CredentialSource::CredentialSource(std::function<Credentials()> fetch,
                                   std::optional<Credentials> first)
    : fetch_(std::move(fetch)) {
  if (first) Adopt(*std::move(first));
}

Credentials CredentialSource::Get() {
  std::optional<Held> held = Current();
  const auto is_fresh = [&] { return held && NowMillis() < held->renew_at_millis; };
  const auto lasts = [&] { return held && NowMillis() < held->credentials.expires_millis; };
  if (is_fresh()) return held->credentials;
  std::unique_lock turn(fetching_, std::try_to_lock);
  if (!turn) {
    if (lasts()) return held->credentials;
    turn.lock();
  }
  held = Current();
  if (is_fresh()) return held->credentials;
  try {
    return Adopt(fetch_());
  } catch (const Error& error) {
    if (!lasts() || error.kind() == ErrorKind::kCancelled) throw;
    Log(LogLevel::kWarning,
        Format("AWS credentials that will soon expire were not renewed. {}", error.what()));
    return Adopt(held->credentials);
  }
}

bool CredentialSource::Renew(const Credentials& used) {
  const std::scoped_lock turn(fetching_);
  const std::optional<Held> held = Current();
  return (held && held->credentials != used) || Adopt(fetch_()) != used;
}

std::optional<CredentialSource::Held> CredentialSource::Current() {
  const std::scoped_lock lock(mutex_);
  return current_;
}

Credentials CredentialSource::Adopt(Credentials credentials) {
  RememberSecret(credentials.secret_key);
  RememberSecret(credentials.session_token);
  const std::scoped_lock lock(mutex_);
  current_ = {credentials, RenewalTime(credentials)};
  return credentials;
}

std::shared_ptr<CredentialSource> FixedCredentials(Credentials credentials) {
  return Source([credentials = std::move(credentials)] { return credentials; });
}

std::shared_ptr<CredentialSource> CredentialsFrom(const Properties& properties,
                                                  std::string_view prefix) {
  const Options options(properties, prefix);
  const Sts sts{
      options.Endpoint("sts.endpoint", "AWS_ENDPOINT_URL_STS"),
      RegionFrom(properties, options.FullName(options.Text("sts.region").empty() ? "" : "sts."))};
  std::shared_ptr<CredentialSource> identity = Identity(options, sts);
  const std::string role = options.Text("iam_role_arn");
  if (role.empty()) return identity;
  return Source([sts, identity, role, external_id = options.Text("external_id")] {
    return AssumeRole(sts, *identity, role, external_id);
  });
}

std::vector<std::string> CredentialProperties(std::string_view prefix) {
  std::vector<std::string> names;
  for (const char* name :
       {"access_key", "external_id", "iam_role_arn", "region", "secret_key", "session_token",
        "sts.endpoint", "sts.region", "use_aws_sdk_default_behavior", "use_instance_profile",
        "use_web_identity_token_file"}) {
    names.push_back(std::string(prefix) + name);
  }
  return names;
}

std::string RegionFrom(const Properties& properties, std::string_view prefix) {
  for (const std::string& region : {Options(properties, prefix).Text("region"),
                                    Environment("AWS_REGION"), Environment("AWS_DEFAULT_REGION")}) {
    // It becomes part of a host's name.
    if (region.find_first_of("/:@?# ") != std::string::npos) {
      Fail(ErrorKind::kInvalid, "'{:.200}' is not the name of a region", region);
    }
    if (!region.empty()) return region;
  }
  return "us-east-1";
}

bool MeansExpired(std::string_view error_code) {
  // Once a store has forgotten temporary keys, it calls them invalid.
  static constexpr std::string_view kCodes[] = {
      "ExpiredToken",         "ExpiredTokenException",
      "InvalidAccessKeyId",   "InvalidClientTokenId",
      "InvalidToken",         "InvalidTokenId",
      "TokenRefreshRequired", "UnrecognizedClientException"};
  return std::ranges::contains(kCodes, error_code);
}

}  // namespace freshet::storage::aws
