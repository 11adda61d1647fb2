#include "storage/cache/remote_input.h"

#include <algorithm>
#include <mutex>

#include "storage/cache/cached_objects.h"
#include "storage/cache/disk_cache.h"
#include "storage/waiting.h"

namespace freshet::storage::cache {
namespace {

constexpr int64_t kSmallestFetch = 256 << 10;
constexpr int64_t kPiecesAtOnce = 4;

class RemoteInput : public InputFile {
 public:
  explicit RemoteInput(VersionPtr version) : version_(std::move(version)) {}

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
    if (const size_t count = ReadCached(*version_, offset, buffer)) return count;
    FetchToDisk(offset, std::ssize(buffer));
    if (const size_t count = ReadCached(*version_, offset, buffer)) return count;
    return ReadUncached(offset, buffer);
  }

  // A reader that has come a long way will probably go as far again.
  void FetchToDisk(int64_t offset, int64_t wanted) {
    DiskCache& disk = DiskCache::Get();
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
    std::string bytes = Fetch(*version_, {offset, std::min(offset + count, size())});
    const size_t copied = bytes.copy(buffer.data(), buffer.size());
    if (count <= kPieceBytes) {
      lock.lock();
      window_ = std::move(bytes);
      window_start_ = offset;
    }
    return copied;
  }

  const VersionPtr version_;
  std::mutex mutex_;
  std::string window_;
  int64_t window_start_ = 0;
};

}  // namespace

std::unique_ptr<InputFile> OpenInput(VersionPtr version) {
  return std::make_unique<RemoteInput>(std::move(version));
}

}  // namespace freshet::storage::cache
