#include "storage/aws/signing.h"

#include <aws/core/utils/HashingUtils.h>
#include <aws/crt/auth/Credentials.h>
#include <aws/crt/auth/Sigv4Signing.h>
#include <aws/crt/http/HttpRequestResponse.h>

#include <future>

#include "base/error.h"
#include "storage/aws/options.h"
#include "storage/aws/sdk.h"

namespace freshet::storage::aws {
namespace {

namespace crt = Aws::Crt;

crt::ByteCursor Cursor(std::string_view text) {
  return crt::ByteCursorFromArray(reinterpret_cast<const uint8_t*>(text.data()), text.size());
}

std::string Text(crt::ByteCursor cursor) {
  return {reinterpret_cast<const char*>(cursor.ptr), cursor.len};
}

// As libcurl sends it: without the scheme's usual port.
std::string_view HostHeader(std::string_view url) {
  const std::string_view authority = AuthorityOf(url);
  return authority.ends_with(url.starts_with("https:") ? ":443" : ":80") ? HostOf(url) : authority;
}

std::string PathAndQuery(std::string_view url) {
  const std::string_view authority = AuthorityOf(url);
  const std::string_view rest = url.substr(authority.data() + authority.size() - url.data());
  return Format("{}{}", rest.starts_with('/') ? "" : "/", rest);
}

}  // namespace

// The SDK's own signer parses the URL and prints it again, which turns an escaped slash, as in the
// ARN of a table bucket, into another. Its runtime's takes the path as it is sent.
Headers SignatureHeaders(const RequestToSign& request, const Credentials& credentials) {
  StartSdk();
  const auto message = std::make_shared<crt::Http::HttpRequest>();
  message->SetMethod(Cursor(request.method));
  message->SetPath(Cursor(PathAndQuery(request.url)));
  message->AddHeader({.name = Cursor("Host"), .value = Cursor(HostHeader(request.url))});
  for (const auto& [name, value] : request.headers) {
    message->AddHeader({.name = Cursor(name), .value = Cursor(value)});
  }
  const size_t given = message->GetHeaderCount();

  using Aws::Utils::HashingUtils;
  const std::string digest =
      HashingUtils::HexEncode(HashingUtils::CalculateSHA256(std::string(request.body)));
  crt::Auth::AwsSigningConfig configuration;
  configuration.SetService(crt::String(request.service));
  configuration.SetRegion(crt::String(request.region));
  configuration.SetSignedBodyValue(crt::String(digest));
  configuration.SetSignedBodyHeader(crt::Auth::SignedBodyHeaderType::XAmzContentSha256);
  configuration.SetUseDoubleUriEncode(request.service != "s3");
  configuration.SetShouldNormalizeUriPath(request.service != "s3");
  configuration.SetCredentials(std::make_shared<crt::Auth::Credentials>(
      Cursor(credentials.access_key), Cursor(credentials.secret_key),
      Cursor(credentials.session_token), UINT64_MAX));

  std::promise<int> outcome;
  const bool has_started = crt::Auth::Sigv4HttpRequestSigner().SignRequest(
      message, configuration, [&](const auto& /*signed*/, int error) { outcome.set_value(error); });
  if (const int error = has_started ? outcome.get_future().get() : aws_last_error(); error != 0) {
    Fail(ErrorKind::kInvalid, "Cannot sign a request to {}: {}", request.service,
         aws_error_str(error));
  }
  Headers added;
  for (size_t i = given; i < message->GetHeaderCount(); ++i) {
    const crt::Http::HttpHeader header = *message->GetHeader(i);
    added.emplace_back(Text(header.name), Text(header.value));
  }
  return added;
}

}  // namespace freshet::storage::aws
