#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "server/mysql/packet_stream.h"
#include "server/mysql/payload.h"
#include "server/mysql/protocol.h"
#include "statements/result_sink.h"

// What the server answers to a command. Nothing here flushes the stream.
namespace freshet::server::mysql {

void WriteOk(PacketStream& stream, uint16_t status, const statements::Completion& done = {});
void WriteEof(PacketStream& stream, uint16_t status, int64_t warnings = 0);

// May also take the place of a row, which ends the result.
void WriteError(PacketStream& stream, ErrorCode code, std::string_view message);

// Takes the place of the greeting.
void WriteRefusal(PacketStream& stream, ErrorCode code, std::string_view message);

// One column of the answer to COM_FIELD_LIST, which an EOF ends.
void WriteListedField(PacketStream& stream, std::string_view table,
                      const statements::ResultColumn& column);

// Sends one statement's rows as they come, in the text protocol.
class ResultWriter : public statements::ResultSink {
 public:
  ResultWriter(PacketStream& stream, uint16_t status) : stream_(stream), status_(status) {}

  void Begin(std::span<const statements::ResultColumn> columns) override;
  void Add(std::span<const Value> row) override;
  void Done(const statements::Completion& completion) override { done_ = completion; }

  // Reports that the statement succeeded, with rows or without.
  void End(uint16_t status);

 private:
  PacketStream& stream_;
  uint16_t status_;  // As it was before the statement.
  std::vector<Type> types_;
  PayloadWriter row_;
  statements::Completion done_;
};

}  // namespace freshet::server::mysql
