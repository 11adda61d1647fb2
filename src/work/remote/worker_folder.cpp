#include "work/remote/worker_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "base/error.h"
#include "base/random.h"

namespace freshet::work {
namespace {

constexpr std::string_view kWorkerFolderPrefix = "freshet-unit-";

// Gives -1 and sets errno if it is locked or gone, or is not a folder.
int LockWorkerFolder(const std::string& path) {
  const int folder = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (folder < 0) return -1;
  if (flock(folder, LOCK_EX | LOCK_NB) == 0 && access(path.c_str(), F_OK) == 0) return folder;
  const int cause = errno;
  close(folder);
  errno = cause;
  return -1;
}

void RemoveLockedFolder(const std::string& path, int lock) {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
  close(lock);
}

void RemoveAbandonedFolders(const std::filesystem::path& parent) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(parent, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename(), path = entry->path();
    struct stat status{};
    if (!name.starts_with(kWorkerFolderPrefix) || MakerOfUuid(name) == UuidMaker::kNone ||
        lstat(path.c_str(), &status) != 0 || status.st_uid != geteuid()) {
      continue;
    }
    if (const int lock = LockWorkerFolder(path); lock >= 0) RemoveLockedFolder(path, lock);
  }
}

}  // namespace

WorkerFolder::WorkerFolder(const std::string& parent) {
  std::error_code error;
  const std::filesystem::path folder = std::filesystem::absolute(parent, error);
  if (!error) std::filesystem::create_directories(folder, error);
  if (error) FailSystemCall(error.value(), "create the spill folder " + parent);
  RemoveAbandonedFolders(folder);
  // Another worker may take a new folder for abandoned before it is locked.
  while (lock_ < 0) {
    path_ = folder / Format("{}{}", kWorkerFolderPrefix, RandomUuid());
    if (mkdir(path_.c_str(), S_IRWXU) != 0) {
      FailSystemCall(errno, "create the spill folder " + path_);
    }
    lock_ = LockWorkerFolder(path_);
    if (lock_ < 0 && errno != EWOULDBLOCK && errno != ENOENT) {
      FailSystemCall(errno, "lock the spill folder " + path_);
    }
  }
}

WorkerFolder::~WorkerFolder() { RemoveLockedFolder(path_, lock_); }

}  // namespace freshet::work
