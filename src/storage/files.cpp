#include "storage/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <exception>
#include <filesystem>
#include <functional>
#include <limits>
#include <mutex>

#include "base/error.h"
#include "base/fault.h"
#include "base/log.h"
#include "base/random.h"
#include "storage/remote_files.h"
#include "storage/sync_group.h"
#include "storage/waiting.h"

namespace freshet::storage {
namespace {

constexpr size_t kReadBytes = size_t{1} << 16;

// An open file or folder. Errors say that `action` failed on `shown_path`.
class OpenFile {
 public:
  OpenFile(const std::string& path, int flags, const char* action, const std::string& shown_path)
      : action_(Format("{} {}", action, shown_path)),
        descriptor_(open(path.c_str(), flags | O_CLOEXEC, 0666)) {
    if (descriptor_ < 0) FailSystemCall(errno, action_);
  }
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile() { close(descriptor_); }

  // Empty at the end of the file. Valid until the next call.
  std::string_view ReadSome(size_t most = kReadBytes) {
    buffer_.resize(std::min(most, kReadBytes));
    while (true) {
      const ssize_t count = read(descriptor_, buffer_.data(), buffer_.size());
      if (count >= 0) return {buffer_.data(), static_cast<size_t>(count)};
      if (errno != EINTR) FailSystemCall(errno, action_);
    }
  }

  void Seek(int64_t offset) {
    if (lseek(descriptor_, offset, SEEK_SET) < 0) FailSystemCall(errno, action_);
  }

  void Write(std::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
      if (count < 0 && errno != EINTR) FailSystemCall(errno, action_);
      if (count > 0) bytes.remove_prefix(count);
    }
  }

  void Sync() {
    if (fsync(descriptor_) != 0) FailSystemCall(errno, action_);
  }

 private:
  std::string action_;
  int descriptor_;
  std::string buffer_;
};

std::string Parent(std::string_view path) {
  while (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, std::max<size_t>(slash, 1)));
}

void Sync(const std::string& path) { OpenFile(path, O_RDONLY, "sync", path).Sync(); }

void CreateMissingFolders(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) == 0) {
    if (!S_ISDIR(status.st_mode)) FailSystemCall(ENOTDIR, "create the folder " + path);
    return;
  }
  const std::string parent = Parent(path);
  if (parent != path) CreateMissingFolders(parent);
  if (mkdir(path.c_str(), 0777) != 0 && errno != EEXIST) {
    FailSystemCall(errno, "create the folder " + path);
  }
  Sync(parent);
}

void CreateLocalFolder(const std::string& path) {
  // Otherwise one thread could rely on a folder that another has made but not yet synced.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  CreateMissingFolders(path);
}

// A file that replaces another is synced first, or a power cut could lose both.
SyncGroup* GroupToSync(const std::string& path) {
  SyncGroup* group = SyncGroup::Current();
  return group && !Exists(path) ? group : nullptr;
}

// Fills a hidden file beside `path`, and gives its path.
template <typename Fill>
std::string WriteDraft(const std::string& path, bool syncs, const Fill& fill) {
  std::string draft = Format("{}/.{:016x}.tmp", Parent(path), RandomBits());
  try {
    OpenFile file(draft, O_WRONLY | O_CREAT | O_EXCL, "write", path);
    fill(file);
    if (syncs) file.Sync();
  } catch (...) {
    unlink(draft.c_str());
    throw;
  }
  return draft;
}

std::string DraftWith(const std::string& path, std::string_view bytes, bool syncs) {
  CreateLocalFolder(Parent(path));
  return WriteDraft(path, syncs, [&](OpenFile& file) {
    file.Write(bytes);
    FaultPoint("storage.write");
  });
}

// The file gets its name only once it is whole, so no reader meets a part under that name.
void NameDraft(const std::string& draft, const std::string& path) {
  if (rename(draft.c_str(), path.c_str()) == 0) return;
  const int cause = errno;
  unlink(draft.c_str());
  FailSystemCall(cause, "write " + path);
}

// Gives whether it has left the syncs of the file and its name to a group.
bool WriteLocalFile(const std::string& path, std::string_view bytes) {
  SyncGroup* group = GroupToSync(path);
  NameDraft(DraftWith(path, bytes, /*syncs=*/group == nullptr), path);
  if (group) group->Add(path);
  return group != nullptr;
}

struct stat Status(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) FailSystemCall(errno, "read " + path);
  return status;
}

bool TryRemoving(const std::function<void()>& remove) {
  const StopScope shield({});
  try {
    remove();
    return true;
  } catch (const Error& error) {
    Log(LogLevel::kWarning, error.what());
    return false;
  }
}

void RemoveEach(std::span<const std::string> locations, s3::Patience patience) {
  std::vector<std::string> objects;
  std::exception_ptr failure;
  for (const std::string& location : locations) {
    try {
      if (IsRemote(location)) {
        objects.push_back(location);
      } else if (const std::string path = LocalPath(location);
                 unlink(path.c_str()) != 0 && errno != ENOENT) {
        FailSystemCall(errno, "remove " + path);
      }
    } catch (const Error&) {
      if (!failure) failure = std::current_exception();
    }
  }
  if (!objects.empty()) remote::Remove(objects, patience);
  if (failure) std::rethrow_exception(failure);
}

void RemoveFolder(std::string_view location, s3::Patience patience) {
  if (IsRemote(location)) return remote::RemoveTree(location, patience);
  const std::string path = LocalPath(location);
  std::error_code error;
  std::filesystem::remove_all(path, error);
  if (error && error.value() != ENOENT) FailSystemCall(error.value(), "remove " + path);
}

int64_t MillisOf(const timespec& time) { return time.tv_sec * 1000 + time.tv_nsec / 1'000'000; }

}  // namespace

std::string ReadFile(std::string_view location) {
  if (IsRemote(location)) return remote::ReadFile(location);
  return ReadRange(location, 0, std::numeric_limits<int64_t>::max());
}

std::string ReadRange(std::string_view location, int64_t offset, int64_t size) {
  if (IsRemote(location)) return remote::ReadRange(location, offset, size);
  const std::string path = LocalPath(location);
  const struct stat status = Status(path);
  // A pipe or a device might never end.
  if (!S_ISREG(status.st_mode)) Fail(ErrorKind::kIo, "Cannot read {}: it is not a file", path);
  OpenFile file(path, O_RDONLY, "read", path);
  std::string bytes;
  if (offset > status.st_size) return bytes;
  bytes.reserve(std::min<int64_t>(size, status.st_size - offset));
  file.Seek(offset);
  while (std::ssize(bytes) < size) {
    const std::string_view part = file.ReadSome(size - bytes.size());
    if (part.empty()) break;
    bytes += part;
  }
  return bytes;
}

void WriteFile(std::string_view location, std::string_view bytes) {
  if (IsRemote(location)) return remote::WriteFile(location, bytes);
  const std::string path = LocalPath(location);
  if (!WriteLocalFile(path, bytes)) Sync(Parent(path));
}

void WriteFileAhead(std::string_view location, std::string_view bytes) {
  if (IsRemote(location)) return remote::WriteFile(location, bytes);
  WriteLocalFile(LocalPath(location), bytes);
}

void SyncFolder(std::string_view location) {
  if (!IsRemote(location)) Sync(LocalPath(location));
}

bool WriteNewFile(std::string_view location, std::string_view bytes) {
  if (IsRemote(location)) return remote::WriteNewFile(location, bytes);
  const std::string path = LocalPath(location);
  const std::string draft = DraftWith(path, bytes, /*syncs=*/true);
  // Unlike rename, link never replaces a file.
  const int cause = link(draft.c_str(), path.c_str()) == 0 ? 0 : errno;
  unlink(draft.c_str());
  if (cause == EEXIST) return false;
  if (cause != 0) FailSystemCall(cause, "write " + path);
  try {
    Sync(Parent(path));
  } catch (const Error& error) {
    Fail(ErrorKind::kOutcomeUnknown, "{} was written, but may not last. {}", path, error.what());
  }
  return true;
}

void Move(std::string_view from, std::string_view to) {
  if (IsRemote(from) || IsRemote(to)) {
    Fail(ErrorKind::kUnsupported, "Cannot move {} to {}: S3 cannot rename", from, to);
  }
  const std::string source = LocalPath(from);
  const std::string target = LocalPath(to);
  CreateLocalFolder(Parent(target));
  if (rename(source.c_str(), target.c_str()) != 0) {
    FailSystemCall(errno, Format("move {} to {}", source, target));
  }
  Sync(Parent(target));
  Sync(Parent(source));
}

void Publish(const std::string& local_file, std::string_view location) {
  if (IsRemote(location)) return remote::Publish(local_file, location);
  const std::string path = LocalPath(location);
  CreateLocalFolder(Parent(path));
  FaultPoint("storage.write");
  SyncGroup* group = GroupToSync(path);
  if (!group) Sync(local_file);
  if (rename(local_file.c_str(), path.c_str()) == 0) {
    return group ? group->Add(path) : Sync(Parent(path));
  }
  if (errno != EXDEV) FailSystemCall(errno, Format("move {} to {}", local_file, path));
  OpenFile source(local_file, O_RDONLY, "read", local_file);
  const std::string draft = WriteDraft(path, /*syncs=*/true, [&](OpenFile& file) {
    for (auto part = source.ReadSome(); !part.empty(); part = source.ReadSome()) file.Write(part);
  });
  NameDraft(draft, path);
  Sync(Parent(path));
  Remove(local_file);
}

bool Exists(std::string_view location) {
  if (IsRemote(location)) return remote::Exists(location);
  const std::string path = LocalPath(location);
  if (access(path.c_str(), F_OK) == 0) return true;
  if (errno != ENOENT && errno != ENOTDIR) FailSystemCall(errno, "look for " + path);
  return false;
}

bool IsFolder(std::string_view location) {
  return IsRemote(location) ? remote::IsFolder(location) : Exists(Child(location, "."));
}

int64_t FileSize(std::string_view location) {
  return IsRemote(location) ? remote::FileSize(location) : Status(LocalPath(location)).st_size;
}

int64_t ModifiedMillis(std::string_view location) {
  if (IsRemote(location)) return remote::ModifiedMillis(location);
  return MillisOf(Status(LocalPath(location)).st_mtim);
}

void Remove(std::string_view location) { RemoveFiles(std::array{std::string(location)}); }

void RemoveTree(std::string_view location) { RemoveFolder(location, s3::Patience::kFull); }

void RemoveFiles(std::span<const std::string> locations) {
  RemoveEach(locations, s3::Patience::kFull);
}

bool TryRemove(std::string_view location) {
  return TryRemoveFiles(std::array{std::string(location)});
}

bool TryRemoveTree(std::string_view location) {
  return TryRemoving([&] { RemoveFolder(location, s3::Patience::kBrief); });
}

bool TryRemoveFiles(std::span<const std::string> locations) {
  return TryRemoving([&] { RemoveEach(locations, s3::Patience::kBrief); });
}

std::vector<std::string> ListFiles(std::string_view folder) {
  std::vector<std::string> files;
  if (IsRemote(folder)) {
    for (FileStatus& file : remote::List(folder)) files.push_back(std::move(file.location));
    return files;
  }
  std::vector<std::string> unvisited{std::string(folder)};
  while (!unvisited.empty()) {
    const std::string current = std::move(unvisited.back());
    unvisited.pop_back();
    const std::string path = LocalPath(current);
    std::error_code error;
    for (std::filesystem::directory_iterator entry(path, error), end; !error && entry != end;
         entry.increment(error)) {
      std::error_code vanished;
      const bool is_folder = !entry->is_symlink(vanished) && entry->is_directory(vanished);
      (is_folder ? unvisited : files).push_back(Child(current, entry->path().filename().native()));
    }
    if (error && error.value() != ENOENT) FailSystemCall(error.value(), "list " + path);
  }
  std::ranges::sort(files);
  return files;
}

std::vector<FileStatus> ListStatuses(std::string_view folder) {
  if (IsRemote(folder)) return remote::List(folder);
  std::vector<FileStatus> files;
  for (std::string& file : ListFiles(folder)) {
    if (struct stat status{}; stat(LocalPath(file).c_str(), &status) == 0) {
      files.push_back({std::move(file), status.st_size, MillisOf(status.st_mtim)});
    } else if (errno != ENOENT) {
      FailSystemCall(errno, "read " + file);
    }
  }
  return files;
}

std::vector<std::string> ListNames(std::string_view folder) {
  if (IsRemote(folder)) return remote::ListNames(folder);
  const std::string path = LocalPath(folder);
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename().native());
  }
  if (error && error.value() != ENOENT && error.value() != ENOTDIR) {
    FailSystemCall(error.value(), "list " + path);
  }
  std::ranges::sort(names);
  return names;
}

void CreateFolder(std::string_view location) {
  if (!IsRemote(location)) CreateLocalFolder(LocalPath(location));
}

}  // namespace freshet::storage
