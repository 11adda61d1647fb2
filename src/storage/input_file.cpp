#include "storage/input_file.h"

#include <fcntl.h>

#include <algorithm>
#include <functional>
#include <mutex>
#include <vector>

#include "base/error.h"
#include "storage/cache/cached_objects.h"
#include "storage/cache/remote_input.h"
#include "storage/descriptor.h"
#include "storage/files.h"
#include "storage/waiting.h"

namespace freshet::storage {
namespace {

constexpr size_t kFilesAtOnce = 16;

class LocalFile : public InputFile {
 public:
  explicit LocalFile(std::string path) : file_(std::move(path), O_RDONLY), size_(file_.Size()) {}

  int64_t size() const override { return size_; }
  size_t Read(int64_t offset, std::span<char> buffer) override {
    return file_.Read(offset, buffer);
  }

 private:
  const Descriptor file_;
  const int64_t size_;
};

// Whoever reads a missing file knows better what that means.
void FetchEach(size_t count, const std::function<void(size_t)>& fetch) {
  InParallel(count, kFilesAtOnce, [&](size_t i) {
    try {
      fetch(i);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kMissingFile) throw;
    }
  });
}

}  // namespace

std::unique_ptr<InputFile> InputFile::Open(std::string_view location) {
  if (IsRemote(location)) return cache::OpenInput(cache::OpenVersion(location));
  return std::make_unique<LocalFile>(LocalPath(location));
}

std::string InputFile::ReadRange(int64_t offset, int64_t count) {
  std::string bytes(std::max<int64_t>(std::min(count, size() - offset), 0), '\0');
  bytes.resize(Read(offset, bytes));
  return bytes;
}

bool CanOpen(std::string_view location) {
  return (IsRemote(location) && cache::FindVersion(location)) || Exists(location);
}

std::set<std::string> MissingFiles(const std::set<std::string>& locations) {
  const std::vector<std::string_view> all(locations.begin(), locations.end());
  std::mutex mutex;
  std::set<std::string> missing;
  InParallel(all.size(), std::ranges::any_of(all, IsRemote) ? kFilesAtOnce : 1, [&](size_t i) {
    if (Exists(all[i])) return;
    const std::scoped_lock lock(mutex);
    missing.emplace(all[i]);
  });
  return missing;
}

void FetchFooters(std::span<const ExpectedFile> files) {
  std::vector<const ExpectedFile*> wanted;
  for (const ExpectedFile& file : files) {
    if (IsRemote(file.location) && !cache::HasFooter(file.location, file.size)) {
      wanted.push_back(&file);
    }
  }
  FetchEach(wanted.size(),
            [&](size_t i) { cache::FetchFooter(wanted[i]->location, wanted[i]->size); });
}

void FetchAhead(std::span<const std::string> locations) {
  std::vector<std::string_view> wanted;
  for (const std::string& location : locations) {
    if (IsRemote(location) && cache::IsWorthFetching(location)) wanted.push_back(location);
  }
  if (wanted.size() > 1) FetchEach(wanted.size(), [&](size_t i) { cache::ReadWhole(wanted[i]); });
}

}  // namespace freshet::storage
