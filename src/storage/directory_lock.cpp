#include "storage/directory_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.h"
#include "base/strings.h"
#include "storage/files.h"

namespace freshet::storage {

DirectoryLock::DirectoryLock(std::string_view folder) {
  CreateFolder(folder);
  const std::string path = Child(LocalPath(folder), "lock");
  descriptor_ = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor_ < 0) FailSystemCall(errno, "open " + path);
  if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0) {
    const int error = errno;
    close(descriptor_);
    if (error != EWOULDBLOCK) FailSystemCall(error, "lock " + path);
    const std::optional<int64_t> owner = ParseInteger(Trim(ReadFile(path)));
    Fail(ErrorKind::kConflict, "The directory {} is in use by another Freshet process{}", folder,
         owner ? Format(" (pid {})", *owner) : "");
  }
  // The id only improves that message, so a full disk must not keep the owner from starting.
  const std::string id = Format("{:<10}\n", getpid());
  [[maybe_unused]] const ssize_t written = pwrite(descriptor_, id.data(), id.size(), 0);
}

DirectoryLock::~DirectoryLock() { close(descriptor_); }

}  // namespace freshet::storage
