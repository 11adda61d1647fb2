#pragma once

#include <cstdint>
#include <list>
#include <stop_token>
#include <thread>

#include "server/socket.h"

namespace freshet::statements {
class Service;
}

namespace freshet::server::mysql {

// Serves the MySQL protocol, with a thread for each connection. One more thread accepts clients
// and watches for those that hang up, so that their statements stop even while sending nothing.
class MysqlServer {
 public:
  // Accepts clients as soon as it returns. Throws if the port cannot be had.
  MysqlServer(statements::Service& service, const Endpoint& endpoint);
  // Cancels running statements, closes all connections and waits for their threads.
  ~MysqlServer();

  int port() const { return LocalPort(listener_); }

 private:
  class Client;

  void Run(const std::stop_token& stop);
  void HandleEvents();
  void Accept();

  statements::Service& service_;
  const Descriptor listener_;
  const Descriptor wakeup_;

  // Only `thread_` touches these.
  std::list<Client> clients_;
  uint32_t next_id_ = 1;

  std::jthread thread_;
};

}  // namespace freshet::server::mysql
