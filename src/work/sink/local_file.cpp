#include "work/sink/local_file.h"

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <utility>
#include <vector>

#include "base/error.h"

namespace freshet::work {

LocalFile::LocalFile(std::string path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) FailSystemCall(errno, "create " + path_);
}

LocalFile::~LocalFile() { close(descriptor_); }

void LocalFile::Write(int64_t offset, std::span<const std::string_view> parts) const {
  std::vector<iovec> vectors;
  for (const std::string_view part : parts) {
    if (!part.empty()) vectors.push_back({const_cast<char*>(part.data()), part.size()});
  }
  for (std::span<iovec> rest = vectors; !rest.empty();) {
    const int count = static_cast<int>(std::min<size_t>(rest.size(), IOV_MAX));
    const ssize_t written = pwritev(descriptor_, rest.data(), count, offset);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) FailSystemCall(errno, "write " + path_);
    offset += written;
    for (auto left = static_cast<size_t>(written); left > 0;) {
      iovec& first = rest.front();
      const size_t done = std::min(left, first.iov_len);
      first = {static_cast<char*>(first.iov_base) + done, first.iov_len - done};
      left -= done;
      if (first.iov_len == 0) rest = rest.subspan(1);
    }
  }
}

std::string LocalFile::Read(int64_t offset, int64_t size) const {
  std::string bytes;
  int error = EIO;
  bytes.resize_and_overwrite(size, [&](char* data, size_t) {
    int64_t done = 0;
    while (done < size) {
      const ssize_t count = pread(descriptor_, data + done, size - done, offset + done);
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) error = errno;
      if (count <= 0) break;
      done += count;
    }
    return done;
  });
  if (std::ssize(bytes) != size) FailSystemCall(error, "read " + path_);
  return bytes;
}

// A failure shows again in that sync.
void LocalFile::StartFlushing(int64_t offset, int64_t size) const {
  sync_file_range(descriptor_, offset, size, SYNC_FILE_RANGE_WRITE);
}

}  // namespace freshet::work
