#include "storage/aws/providers.h"

#include <aws/core/auth/AWSCredentialsProviderChain.h>
#include <aws/core/utils/xml/XmlSerializer.h>

#include <expected>
#include <utility>

#include "base/error.h"
#include "base/secrets.h"
#include "base/strings.h"
#include "storage/aws/options.h"
#include "storage/aws/sdk.h"
#include "storage/aws/signing.h"
#include "storage/files.h"
#include "storage/http/client.h"

namespace freshet::storage::aws {
namespace {

using Aws::Utils::Xml::XmlNode;

constexpr const char* kTokenFileVariable = "AWS_WEB_IDENTITY_TOKEN_FILE";
constexpr const char* kRoleVariable = "AWS_ROLE_ARN";

std::string SessionName() {
  const std::string name = Environment("AWS_ROLE_SESSION_NAME");
  return name.empty() ? "freshet" : name;
}

std::string UrlOf(const Sts& sts) {
  if (!sts.endpoint.empty()) return sts.endpoint + "/";
  return Format("https://sts.{}.amazonaws.com{}/", sts.region,
                sts.region.starts_with("cn-") ? ".cn" : "");
}

std::string Member(XmlNode& node, const char* name) {
  if (node.IsNull() || node.FirstChild(name).IsNull()) return "";
  return Aws::Utils::Xml::DecodeEscapedXmlText(node.FirstChild(name).GetText());
}

std::expected<Credentials, Failure> ReadAnswer(const http::Response& response,
                                               const std::string& action) {
  if (response.status == 0) return std::unexpected(Failure{.message = response.failure});
  const auto document = Aws::Utils::Xml::XmlDocument::CreateFromXmlString(response.body);
  XmlNode node = document.GetRootElement();
  const auto enter = [&](const std::string& name) {
    if (!node.IsNull() && !node.FirstChild(name).IsNull()) node = node.FirstChild(name);
  };
  if (!response.IsSuccess()) {
    enter("Error");
    return std::unexpected(Failure{response.status, Member(node, "Code"), Member(node, "Message")});
  }
  enter(action + "Result");
  enter("Credentials");
  const Aws::Utils::DateTime end(Member(node, "Expiration"), Aws::Utils::DateFormat::ISO_8601);
  Credentials given{Member(node, "AccessKeyId"), Member(node, "SecretAccessKey"),
                    Member(node, "SessionToken"), end.WasParseSuccessful() ? end.Millis() : 0};
  if (!given.access_key.empty()) return given;
  return std::unexpected(Failure{response.status, "NoCredentials", "The answer holds no keys"});
}

// Signs as `caller`, unless that is null. The SDK's own client will not do: when it is set to keep
// the double slashes of S3's keys, it signs this request's path wrongly.
Credentials AskSts(const Sts& sts, CredentialSource* caller, const std::string& action,
                   const std::string& role_arn, const std::string& more_parameters) {
  StartSdk();
  const http::Request plain{
      .method = "POST",
      .url = UrlOf(sts),
      .headers = {{"Content-Type", "application/x-www-form-urlencoded"}},
      .body = Format("Action={}&Version=2011-06-15&RoleArn={}&RoleSessionName={}{}", action,
                     http::Escape(role_arn), http::Escape(SessionName()), more_parameters)};
  bool has_renewed = false;
  for (Attempts attempts;;) {
    http::Request request = plain;
    const Credentials used = caller == nullptr ? Credentials() : caller->Get();
    if (caller != nullptr) {
      request.headers.append_range(SignatureHeaders(
          {plain.method, plain.url, plain.headers, plain.body, "sts", sts.region}, used));
    }
    const std::expected<Credentials, Failure> answer = ReadAnswer(http::Send(request), action);
    if (answer) return *answer;
    const Failure& failure = answer.error();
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
  return AskSts(sts, &caller, "AssumeRole", role_arn,
                external_id.empty() ? "" : "&ExternalId=" + http::Escape(external_id));
}

Credentials FromWebIdentity(const Sts& sts) {
  if (!HasWebIdentity()) {
    Fail(ErrorKind::kDenied, "A web identity needs the environment variables {} and {}",
         kTokenFileVariable, kRoleVariable);
  }
  return AskSts(sts, nullptr, "AssumeRoleWithWebIdentity", Environment(kRoleVariable),
                "&WebIdentityToken=" + http::Escape(WebIdentityToken()));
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
