#include "storage/aws/sdk.h"

#include <aws/core/Aws.h>
#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/core/http/curl/CurlHttpClient.h>
#include <aws/core/http/standard/StandardHttpRequest.h>

#include <chrono>
#include <mutex>

#include "storage/aws/options.h"
#include "storage/http/client.h"
#include "storage/http/trust.h"
#include "storage/waiting.h"

namespace freshet::storage::aws {
namespace {

using Clock = std::chrono::steady_clock;

constexpr unsigned kMostConnections = 64;
constexpr long kConnectMillis = 5'000;
constexpr long kSilenceMillis = 30'000;
constexpr std::chrono::seconds kSilenceWhenStopping{3};

// Of the request that this thread is making.
struct Progress {
  curl_off_t bytes = 0;
  Clock::time_point moved_at;
};
thread_local Progress progress;

// libcurl calls this at least once a second, and gives the request up unless it gives 0.
int Watch(void* /*unused*/, curl_off_t /*to_get*/, curl_off_t got, curl_off_t /*to_send*/,
          curl_off_t sent) {
  if (got + sent != progress.bytes) progress = {got + sent, Clock::now()};
  const bool is_stuck =
      IsStoppingRetries() && Clock::now() - progress.moved_at > kSilenceWhenStopping;
  return is_stuck || CurrentStop().stop_requested() ? 1 : 0;
}

// The SDK's own client notices a cancellation only when bytes move.
class WatchedClient : public Aws::Http::CurlHttpClient {
 public:
  explicit WatchedClient(const Aws::Client::ClientConfiguration& configuration)
      : CurlHttpClient(configuration), certificate_file_(configuration.caFile) {}

 private:
  void OverrideOptionsOnConnectionHandle(CURL* handle) const override {
    progress = {.moved_at = Clock::now()};
    curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, Watch);
    curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(handle, CURLOPT_PATH_AS_IS, 1L);  // ".." may be part of a key.
    http::Trust(handle, certificate_file_);
  }

  const std::string certificate_file_;
};

class WatchedClients : public Aws::Http::HttpClientFactory {
  using Request = std::shared_ptr<Aws::Http::HttpRequest>;

  std::shared_ptr<Aws::Http::HttpClient> CreateHttpClient(
      const Aws::Client::ClientConfiguration& configuration) const override {
    return std::make_shared<WatchedClient>(configuration);
  }

  Request CreateHttpRequest(const Aws::String& uri, Aws::Http::HttpMethod method,
                            const Aws::IOStreamFactory& streams) const override {
    return CreateHttpRequest(Aws::Http::URI(uri), method, streams);
  }

  Request CreateHttpRequest(const Aws::Http::URI& uri, Aws::Http::HttpMethod method,
                            const Aws::IOStreamFactory& streams) const override {
    auto request = std::make_shared<Aws::Http::Standard::StandardHttpRequest>(uri, method);
    request->SetResponseStreamFactory(streams);
    return request;
  }

  void InitStaticState() override { Aws::Http::CurlHttpClient::InitGlobalState(); }
};

// Only a few of the SDK's credential providers use it, so one thread is plenty.
std::shared_ptr<Aws::Crt::Io::ClientBootstrap> SmallEventLoop() {
  Aws::Crt::Io::EventLoopGroup loops(1);
  Aws::Crt::Io::DefaultHostResolver resolver(loops, /*maxHosts=*/8, /*maxTTL=*/30);
  // Never destroyed: that would start a thread which cleans up while the libraries are unloaded.
  auto* const bootstrap = new Aws::Crt::Io::ClientBootstrap(loops, resolver);
  return {bootstrap, [](Aws::Crt::Io::ClientBootstrap* /*kept*/) {}};
}

bool IsLoopback(std::string_view host) {
  return host == "localhost" || host.starts_with("127.") || host == "[::1]";
}

}  // namespace

void StartSdk() {
  static std::once_flag once;
  std::call_once(once, [] {
    Aws::SDKOptions options;
    options.ioOptions.clientBootstrap_create_fn = SmallEventLoop;
    options.httpOptions.httpClientFactory_create_fn = [] {
      return std::make_shared<WatchedClients>();
    };
    options.httpOptions.compliantRfc3986Encoding = true;
    options.httpOptions.preservePathSeparators = true;
    Aws::InitAPI(options);
  });
}

void Configure(Aws::Client::ClientConfiguration& configuration, const std::string& endpoint,
               const std::string& region) {
  configuration.region = region;
  configuration.endpointOverride = endpoint;
  if (endpoint.starts_with("http://")) configuration.scheme = Aws::Http::Scheme::HTTP;
  configuration.disableIMDS = true;
  configuration.retryStrategy = std::make_shared<Aws::Client::DefaultRetryStrategy>(0);
  configuration.followRedirects = Aws::Client::FollowRedirectsPolicy::NEVER;
  configuration.maxConnections = kMostConnections;
  configuration.connectTimeoutMs = kConnectMillis;
  configuration.requestTimeoutMs = kSilenceMillis;
  configuration.disableExpectHeader = true;  // It would cost each upload a round trip.
  configuration.allowSystemProxy = !IsLoopback(HostOf(endpoint));
  configuration.caFile = Environment("AWS_CA_BUNDLE");
  if (configuration.caFile.empty()) configuration.caFile = http::CertificateFile();
  // Many stores other than Amazon's do not know its newer checksums. All know Content-MD5.
  configuration.checksumConfig = {Aws::Client::RequestChecksumCalculation::WHEN_REQUIRED,
                                  Aws::Client::ResponseChecksumValidation::WHEN_REQUIRED};
}

}  // namespace freshet::storage::aws
