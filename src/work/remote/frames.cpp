#include "work/remote/frames.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/error.h"
#include "base/strings.h"

namespace freshet::work {
namespace {

constexpr size_t kFrameSizeBytes = 4;
constexpr int64_t kLargestPayload = int64_t{1} << 30;
constexpr size_t kFirstPayloadRead = 1 << 20;

std::string FrameStart(char kind, std::string_view payload) {
  if (std::ssize(payload) > kLargestPayload) {
    Fail(ErrorKind::kUnsupported, "A message of {} to or from a worker is over the limit of {}",
         FormatBytes(std::ssize(payload)), FormatBytes(kLargestPayload));
  }
  std::string start;
  for (size_t i = 0; i < kFrameSizeBytes; ++i) start += static_cast<char>(payload.size() >> 8 * i);
  return start + kind;
}

void WriteToPipe(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno != EINTR) {
      FailSystemCall(errno, "write to a pipe");
    }
  }
}

// The string grows only as bytes arrive, so a wrong size costs no memory.
std::optional<std::string> ReadFromPipe(int descriptor, size_t size) {
  std::string bytes;
  for (size_t done = 0; done < size;) {
    if (done == bytes.size()) bytes.resize(std::min(size, std::max(2 * done, kFirstPayloadRead)));
    const ssize_t count = read(descriptor, bytes.data() + done, bytes.size() - done);
    if (count == 0 || (count < 0 && errno == ECONNRESET)) return std::nullopt;
    if (count > 0) {
      done += count;
    } else if (errno != EINTR) {
      FailSystemCall(errno, "read from a pipe");
    }
  }
  return bytes;
}

}  // namespace

void AppendFrame(char kind, std::string_view payload, std::string& bytes) {
  bytes += FrameStart(kind, payload);
  bytes += payload;
}

void WriteFrame(int descriptor, char kind, std::string_view payload) {
  WriteToPipe(descriptor, FrameStart(kind, payload));
  WriteToPipe(descriptor, payload);
}

std::optional<Frame> ReadFrame(int descriptor) {
  const std::optional<std::string> start = ReadFromPipe(descriptor, kFrameSizeBytes + 1);
  if (!start) return std::nullopt;
  int64_t size = 0;
  for (size_t i = 0; i < kFrameSizeBytes; ++i) {
    size |= int64_t{static_cast<unsigned char>((*start)[i])} << 8 * i;
  }
  if (size > kLargestPayload) {
    Fail(ErrorKind::kIo, "What came through a pipe is not one of Freshet's messages");
  }
  std::optional<std::string> payload = ReadFromPipe(descriptor, size);
  if (!payload) return std::nullopt;
  return Frame{start->back(), *std::move(payload)};
}

}  // namespace freshet::work
