#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// The encodings of fields inside a packet. Integers are little-endian. A "counted" integer takes
// 1, 3, 4 or 9 bytes, and a counted string follows its length as such an integer.
namespace freshet::server::mysql {

class PayloadWriter {
 public:
  PayloadWriter& Integer(uint64_t number, int bytes);
  PayloadWriter& CountedInteger(uint64_t number);
  PayloadWriter& Bytes(std::string_view bytes);
  PayloadWriter& CountedString(std::string_view text);
  PayloadWriter& TerminatedString(std::string_view text);
  PayloadWriter& Zeros(size_t count);

  std::string_view payload() const { return payload_; }
  void Clear() { payload_.clear(); }

 private:
  std::string payload_;
};

// Throws ProtocolError for a field that runs past the end.
class PayloadReader {
 public:
  explicit PayloadReader(std::string_view payload) : rest_(payload) {}

  uint64_t Integer(int bytes);
  uint64_t CountedInteger();
  std::string_view Bytes(uint64_t count);
  // The last field of a packet may lack its terminator.
  std::string_view TerminatedString();

  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

}  // namespace freshet::server::mysql
