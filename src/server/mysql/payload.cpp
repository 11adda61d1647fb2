#include "server/mysql/payload.h"

#include "server/mysql/protocol.h"

namespace freshet::server::mysql {
namespace {

// First bytes of counted integers. Smaller ones are the integer itself.
constexpr uint8_t kFirstMarker = 0xfb;
constexpr uint8_t kTwoBytesFollow = 0xfc;
constexpr uint8_t kThreeBytesFollow = 0xfd;
constexpr uint8_t kEightBytesFollow = 0xfe;

}  // namespace

PayloadWriter& PayloadWriter::Integer(uint64_t number, int bytes) {
  for (int i = 0; i < bytes; ++i) payload_ += static_cast<char>(number >> (8 * i));
  return *this;
}

PayloadWriter& PayloadWriter::CountedInteger(uint64_t number) {
  if (number < kFirstMarker) return Integer(number, 1);
  if (number < 1U << 16) return Integer(kTwoBytesFollow, 1).Integer(number, 2);
  if (number < 1U << 24) return Integer(kThreeBytesFollow, 1).Integer(number, 3);
  return Integer(kEightBytesFollow, 1).Integer(number, 8);
}

PayloadWriter& PayloadWriter::Bytes(std::string_view bytes) {
  payload_ += bytes;
  return *this;
}

PayloadWriter& PayloadWriter::CountedString(std::string_view text) {
  return CountedInteger(text.size()).Bytes(text);
}

PayloadWriter& PayloadWriter::TerminatedString(std::string_view text) {
  return Bytes(text).Zeros(1);
}

PayloadWriter& PayloadWriter::Zeros(size_t count) {
  payload_.append(count, '\0');
  return *this;
}

uint64_t PayloadReader::Integer(int bytes) {
  const std::string_view field = Bytes(bytes);
  uint64_t number = 0;
  for (int i = 0; i < bytes; ++i) number |= uint64_t{static_cast<uint8_t>(field[i])} << (8 * i);
  return number;
}

uint64_t PayloadReader::CountedInteger() {
  const uint64_t first = Integer(1);
  if (first < kFirstMarker) return first;
  if (first == kTwoBytesFollow) return Integer(2);
  if (first == kThreeBytesFollow) return Integer(3);
  if (first == kEightBytesFollow) return Integer(8);
  throw ProtocolError(kMalformedPacket, "Malformed packet: a field has no valid length");
}

std::string_view PayloadReader::Bytes(uint64_t count) {
  if (count > rest_.size()) {
    throw ProtocolError(kMalformedPacket, "Malformed packet: it ends inside a field");
  }
  const std::string_view field = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return field;
}

std::string_view PayloadReader::TerminatedString() {
  const std::string_view field = rest_.substr(0, rest_.find('\0'));
  rest_.remove_prefix(field.size() < rest_.size() ? field.size() + 1 : field.size());
  return field;
}

}  // namespace freshet::server::mysql
