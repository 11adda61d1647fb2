#include "storage/aws/providers.h"

#include <aws/core/auth/AWSCredentialsProviderChain.h>
#include <aws/sts/STSClient.h>
#include <aws/sts/model/AssumeRoleRequest.h>
#include <aws/sts/model/AssumeRoleWithWebIdentityRequest.h>

#include "base/error.h"
#include "base/secrets.h"
#include "base/strings.h"
#include "storage/aws/options.h"
#include "storage/aws/sdk.h"
#include "storage/files.h"

namespace freshet::storage::aws {
namespace {

constexpr const char* kTokenFileVariable = "AWS_WEB_IDENTITY_TOKEN_FILE";
constexpr const char* kRoleVariable = "AWS_ROLE_ARN";

std::string SessionName() {
  const std::string name = Environment("AWS_ROLE_SESSION_NAME");
  return name.empty() ? "freshet" : name;
}

// Calls `ask` with a client that signs as `caller`, or not at all if that is null.
template <typename Ask>
Credentials AskSts(const Sts& sts, CredentialSource* caller, const std::string& role_arn,
                   const Ask& ask) {
  Aws::STS::STSClientConfiguration configuration(
      Aws::Client::ClientConfigurationInitValues{.shouldDisableIMDS = true});
  Configure(configuration, sts.endpoint, sts.region);
  bool has_renewed = false;
  for (Attempts attempts;;) {
    const Credentials used = caller == nullptr ? Credentials() : caller->Get();
    const auto outcome = ask(Aws::STS::STSClient(
        Aws::Auth::AWSCredentials(used.access_key, used.secret_key, used.session_token), nullptr,
        configuration));
    if (outcome.IsSuccess()) {
      const Aws::STS::Model::Credentials& given = outcome.GetResult().GetCredentials();
      if (given.GetAccessKeyId().empty()) {
        Fail(ErrorKind::kDenied, "Cannot assume the role {}: STS gave no credentials", role_arn);
      }
      return {given.GetAccessKeyId(), given.GetSecretAccessKey(), given.GetSessionToken(),
              given.GetExpiration().Millis()};
    }
    const Failure failure = FailureOf(outcome.GetError());
    if (caller != nullptr && MeansExpired(failure.code) && !std::exchange(has_renewed, true) &&
        caller->Renew(used)) {
      continue;
    }
    if (!attempts.Retry(failure)) {
      Fail(failure.MayPass() ? ErrorKind::kUnavailable : ErrorKind::kDenied,
           "Cannot assume the role {}: STS {}: {}", role_arn,
           failure.MayPass() ? "is unavailable" : "refused", failure.Text());
    }
  }
}

// The SDK's providers do not say why they have nothing. A metadata service may just be busy.
template <typename Provider>
Credentials AskProvider(std::string_view complaint) {
  StartSdk();
  for (Attempts attempts(Patience::kBrief);;) {
    const Aws::Auth::AWSCredentials given = Provider().GetAWSCredentials();
    if (!given.IsEmpty()) {
      const bool lasts = given.GetExpiration() == Aws::Auth::AWSCredentials().GetExpiration();
      return {given.GetAWSAccessKeyId(), given.GetAWSSecretKey(), given.GetSessionToken(),
              lasts ? 0 : given.GetExpiration().Millis()};
    }
    if (!attempts.Retry({})) Fail(ErrorKind::kDenied, "{}", complaint);
  }
}

std::string WebIdentityToken() {
  try {
    std::string token(Trim(ReadFile(LocalPath(Environment(kTokenFileVariable)))));
    RememberSecret(token);
    return token;
  } catch (const Error& error) {
    Fail(ErrorKind::kDenied, "The web identity has no token. {}", error.what());
  }
}

bool HasWebIdentity() {
  return !Environment(kTokenFileVariable).empty() && !Environment(kRoleVariable).empty();
}

}  // namespace

Credentials AssumeRole(const Sts& sts, CredentialSource& caller, const std::string& role_arn,
                       const std::string& external_id) {
  StartSdk();
  Aws::STS::Model::AssumeRoleRequest request;
  request.SetRoleArn(role_arn);
  request.SetRoleSessionName(SessionName());
  if (!external_id.empty()) request.SetExternalId(external_id);
  return AskSts(sts, &caller, role_arn,
                [&](const Aws::STS::STSClient& client) { return client.AssumeRole(request); });
}

Credentials FromWebIdentity(const Sts& sts) {
  if (!HasWebIdentity()) {
    Fail(ErrorKind::kDenied, "A web identity needs the environment variables {} and {}",
         kTokenFileVariable, kRoleVariable);
  }
  StartSdk();
  Aws::STS::Model::AssumeRoleWithWebIdentityRequest request;
  request.SetRoleArn(Environment(kRoleVariable));
  request.SetRoleSessionName(SessionName());
  request.SetWebIdentityToken(WebIdentityToken());
  return AskSts(sts, nullptr, request.GetRoleArn(), [&](const Aws::STS::STSClient& client) {
    return client.AssumeRoleWithWebIdentity(request);
  });
}

Credentials FromInstanceProfile() {
  return AskProvider<Aws::Auth::InstanceProfileCredentialsProvider>(
      "The instance's metadata service gave no AWS credentials");
}

Credentials FromDefaultChain(const Sts& sts) {
  // The SDK would pass over a refused identity in silence, and go on as the node's own role.
  if (Environment("AWS_ACCESS_KEY_ID").empty() && HasWebIdentity()) return FromWebIdentity(sts);
  return AskProvider<Aws::Auth::DefaultAWSCredentialsProviderChain>(
      "No AWS credentials were given, and none were found in the environment, the profile files, "
      "the container or the instance");
}

}  // namespace freshet::storage::aws
