#pragma once

#include "server/acceptor.h"

namespace freshet::statements {
class Service;
}

namespace freshet::server::http {

// Serves the routes of routes.h. A request that has arrived whole is carried out even if its client
// hangs up.
class HttpServer : public Acceptor {
 public:
  HttpServer(statements::Service& service, const Endpoint& endpoint);
};

// Answers every request with 503, so that a probe can tell a standby from a dead process.
class StandbyServer : public Acceptor {
 public:
  explicit StandbyServer(const Endpoint& endpoint);
};

}  // namespace freshet::server::http
