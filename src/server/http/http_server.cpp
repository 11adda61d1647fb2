#include "server/http/http_server.h"

#include <functional>

#include "server/http/exchange.h"
#include "server/http/routes.h"

namespace freshet::server::http {
namespace {

using Answerer = std::function<Response(const Request&)>;

Response AnswerAsStandby(const Request& /*request*/) {
  return {503, R"({"status":"STANDBY","msg":"This process stands by, and another one serves"})"};
}

void Serve(const Answerer& answerer, int socket, uint32_t /*id*/, const std::stop_token& stop) {
  const auto answer = [&](const Request& request) {
    try {
      return answerer(request);
    } catch (const std::exception& error) {
      return Refusal(500, error.what());
    }
  };
  try {
    Stream stream(socket);
    while (Exchange(stream, answer, stop)) {
    }
    stream.Linger(stop);
  } catch (const std::exception&) {
    return;  // The client is gone or the server is stopping, so there is nobody to tell.
  }
}

void Refuse(int socket, const std::string& reason) {
  Stream stream(socket);
  SendLastResponse(stream, Refusal(503, reason), {});  // Cannot block: nothing was sent before.
}

}  // namespace

HttpServer::HttpServer(statements::Service& service, const Endpoint& endpoint)
    : Acceptor(endpoint, {.name = "HTTP",
                          .serve = std::bind_front(
                              Serve, Answerer(std::bind_front(Answer, std::ref(service)))),
                          .refuse = Refuse,
                          .stops_on_hang_up = false}) {}

StandbyServer::StandbyServer(const Endpoint& endpoint)
    : Acceptor(endpoint, {.name = "HTTP",
                          .serve = std::bind_front(Serve, Answerer(AnswerAsStandby)),
                          .refuse = Refuse,
                          .stops_on_hang_up = false}) {}

}  // namespace freshet::server::http
