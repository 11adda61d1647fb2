#include "storage/descriptor.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/error.h"

namespace freshet::storage {
namespace {

// A signal handler cannot run during a read, and the wide reader's pool hands pages back in one.
constexpr size_t kLongestRead = 4 << 20;

}  // namespace

// Without O_NONBLOCK, opening a pipe would wait for its other end.
Descriptor::Descriptor(std::string path, int flags, int mode)
    : path_(std::move(path)), number_(open(path_.c_str(), flags | O_CLOEXEC | O_NONBLOCK, mode)) {
  if (number_ < 0) FailSystemCall(errno, (flags == O_RDONLY ? "read " : "write ") + path_);
}

Descriptor::~Descriptor() { close(number_); }

int64_t Descriptor::Size() const {
  struct stat status{};
  if (fstat(number_, &status) != 0) FailSystemCall(errno, "read " + path_);
  if (!S_ISREG(status.st_mode)) Fail(ErrorKind::kIo, "Cannot read {}: it is not a file", path_);
  return status.st_size;
}

size_t Descriptor::Read(int64_t offset, std::span<char> buffer) const {
  size_t done = 0;
  while (done < buffer.size()) {
    const ssize_t count =
        pread(number_, buffer.data() + done, std::min(buffer.size() - done, kLongestRead),
              offset + static_cast<int64_t>(done));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) FailSystemCall(errno, "read " + path_);
    if (count > 0) done += count;
  }
  return done;
}

void Descriptor::Write(int64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(number_, bytes.data(), bytes.size(), offset);
    if (count < 0 && errno != EINTR) FailSystemCall(errno, "write " + path_);
    if (count <= 0) continue;
    bytes.remove_prefix(count);
    offset += count;
  }
}

}  // namespace freshet::storage
