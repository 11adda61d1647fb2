#pragma once

#include <cstdint>
#include <string>

#include "server/mysql/packet_stream.h"

namespace freshet::server::mysql {

struct Login {
  std::string user;
  std::string database;  // "", "db" or "catalog.db".
  bool multi_statements = false;
};

// Greets the client and checks who it is. The caller then answers with OK or an error.
// Throws ProtocolError if the client is refused.
Login Authenticate(PacketStream& stream, uint32_t connection_id);

}  // namespace freshet::server::mysql
