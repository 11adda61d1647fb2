#pragma once

#include <optional>
#include <string>
#include <string_view>

// Messages on a pipe. Each is the size of its payload in four bytes, lowest first, then one letter
// for its kind, then the payload.
namespace freshet::work {

struct Frame {
  char kind = 0;
  std::string payload;
};

// Throws kUnsupported for a payload of over 1 GB.
void AppendFrame(char kind, std::string_view payload, std::string& bytes);

// Both block, and throw kIo. A descriptor is for one reader or writer at a time.
void WriteFrame(int descriptor, char kind, std::string_view payload);
// Nothing once the pipe is closed, even in the middle of a frame.
std::optional<Frame> ReadFrame(int descriptor);

}  // namespace freshet::work
