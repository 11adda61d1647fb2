#include "server/http/http_server.h"

// The library is slow to compile, so no other file includes it.
#include <httplib.h>

#include "base/log.h"
#include "server/http/routes.h"

namespace freshet::server::http {
namespace {

constexpr size_t kLargestBody = 1024 * 1024;
// A connection holds its thread while it is kept alive. Threads beyond the first few come and go.
constexpr size_t kStandingThreads = 4;
constexpr size_t kMostThreads = 128;

// Splits before decoding, unlike the library, so that %2F stays inside its segment.
std::vector<std::string> SplitPath(std::string_view target) {
  std::string_view rest = target.substr(0, target.find('?'));
  std::vector<std::string> segments;
  while (!rest.empty()) {
    const std::string segment(rest.substr(0, rest.find('/')));
    if (!segment.empty()) segments.push_back(httplib::decode_path_component(segment));
    rest.remove_prefix(std::min(segment.size() + 1, rest.size()));
  }
  return segments;
}

}  // namespace

// Takes a socket of ours. The library's own would share a taken port, and would not say why
// listening failed.
class HttpServer::Library : public httplib::Server {
 public:
  explicit Library(Descriptor listener) { svr_sock_ = listener.Release(); }
};

HttpServer::HttpServer(statements::Service& service, const Endpoint& endpoint) {
  Descriptor listener = Listen(endpoint, "HTTP");
  port_ = LocalPort(listener);
  library_ = std::make_unique<Library>(std::move(listener));
  library_->set_tcp_nodelay(true).set_payload_max_length(kLargestBody);
  library_->new_task_queue = [] { return new httplib::ThreadPool(kStandingThreads, kMostThreads); };

  const httplib::Server::Handler handle = [&service](const httplib::Request& in,
                                                     httplib::Response& out) {
    Response response =
        Route(service, {in.method, SplitPath(in.target), {in.params.begin(), in.params.end()}});
    out.status = response.status;
    if (!response.json.empty()) out.set_content(std::move(response.json), "application/json");
  };
  const std::string any_path = R"([\s\S]*)";
  library_->Get(any_path, handle).Post(any_path, handle).Put(any_path, handle);
  library_->Patch(any_path, handle).Delete(any_path, handle);

  thread_ = std::jthread([this] {
    if (!library_->listen_after_bind()) Log(LogLevel::kError, "The HTTP server has stopped");
  });
  library_->wait_until_ready();
}

HttpServer::~HttpServer() { library_->stop(); }

}  // namespace freshet::server::http
