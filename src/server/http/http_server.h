#pragma once

#include <memory>
#include <thread>

#include "server/socket.h"

namespace freshet::statements {
class Service;
}

namespace freshet::server::http {

// Serves /api/health and /iceberg.
class HttpServer {
 public:
  // Accepts clients as soon as it returns. Throws if the port cannot be had.
  HttpServer(statements::Service& service, const Endpoint& endpoint);
  // Waits for the requests in progress.
  ~HttpServer();

  int port() const { return port_; }

 private:
  class Library;

  std::unique_ptr<Library> library_;
  int port_ = 0;
  std::jthread thread_;
};

}  // namespace freshet::server::http
