#include "storage/input_file.h"

#include <fcntl.h>

#include <algorithm>
#include <functional>
#include <mutex>
#include <vector>

#include "base/error.h"
#include "storage/cache/cached_objects.h"
#include "storage/cache/disk_cache.h"
#include "storage/descriptor.h"
#include "storage/files.h"
#include "storage/waiting.h"

namespace freshet::storage {
namespace {

using cache::kBlockBytes;
using cache::kPieceBytes;

constexpr int64_t kSmallestFetch = 256 << 10;
constexpr int64_t kPiecesAtOnce = 4;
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

class RemoteFile : public InputFile {
 public:
  explicit RemoteFile(std::string_view location) : version_(cache::OpenVersion(location)) {}

  int64_t size() const override { return version_->size; }

  size_t Read(int64_t offset, std::span<char> buffer) override {
    if (offset < 0 || offset >= size()) return 0;
    buffer = buffer.first(std::min<size_t>(buffer.size(), size() - offset));
    for (size_t done = 0; done < buffer.size();) {
      done += ReadSome(offset + static_cast<int64_t>(done), buffer.subspan(done));
    }
    return buffer.size();
  }

 private:
  size_t ReadSome(int64_t offset, std::span<char> buffer) {
    if (const size_t count = ReadWindow(offset, buffer)) return count;
    if (const size_t count = cache::ReadCached(*version_, offset, buffer)) return count;
    FetchToDisk(offset, std::ssize(buffer));
    if (const size_t count = cache::ReadCached(*version_, offset, buffer)) return count;
    return ReadUncached(offset, buffer);
  }

  // A reader that has come a long way will probably go as far again.
  void FetchToDisk(int64_t offset, int64_t wanted) {
    cache::DiskCache& disk = cache::DiskCache::Get();
    const int64_t most = std::min(kPiecesAtOnce * kPieceBytes, disk.capacity() / 4);
    const int64_t begin = offset / kBlockBytes * kBlockBytes;
    const int64_t count = std::max(
        {offset - begin + wanted, kSmallestFetch, disk.HeldBefore(*version_, offset, most)});
    const int64_t end = std::min(begin + std::min(count, most), size());
    InParallel((end - begin + kPieceBytes - 1) / kPieceBytes, kPiecesAtOnce, [&](size_t i) {
      const int64_t start = begin + static_cast<int64_t>(i) * kPieceBytes;
      cache::FetchToDisk(*version_, {start, std::min(start + kPieceBytes, end)});
    });
  }

  size_t ReadWindow(int64_t offset, std::span<char> buffer) {
    const std::scoped_lock lock(mutex_);
    if (offset < window_start_ || offset - window_start_ >= std::ssize(window_)) return 0;
    return window_.copy(buffer.data(), buffer.size(), offset - window_start_);
  }

  // Without room on disk, one range is kept here, and grows while it is read through.
  size_t ReadUncached(int64_t offset, std::span<char> buffer) {
    std::unique_lock lock(mutex_);
    const bool goes_on = offset == window_start_ + std::ssize(window_);
    const int64_t ahead =
        std::clamp(goes_on ? 2 * std::ssize(window_) : 0, kBlockBytes, kPieceBytes);
    lock.unlock();
    const int64_t count = std::clamp(std::ssize(buffer), ahead, kPiecesAtOnce * kPieceBytes);
    std::string bytes = cache::Fetch(*version_, {offset, std::min(offset + count, size())});
    const size_t copied = bytes.copy(buffer.data(), buffer.size());
    if (count <= kPieceBytes) {
      lock.lock();
      window_ = std::move(bytes);
      window_start_ = offset;
    }
    return copied;
  }

  const cache::VersionPtr version_;
  std::mutex mutex_;
  std::string window_;
  int64_t window_start_ = 0;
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
  if (IsRemote(location)) return std::make_unique<RemoteFile>(location);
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
