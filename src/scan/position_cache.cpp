#include "scan/position_cache.h"

#include <algorithm>
#include <mutex>

#include "base/idle_memory.h"
#include "base/profile.h"
#include "base/stop.h"
#include "engine/functions/row_masks.h"
#include "scan/remote_reads.h"
#include "storage/cache/recently_used.h"
#include "storage/content_version.h"
#include "storage/input_file.h"

namespace freshet::scan {
namespace {

using PlainFile = engine::PositionDeletes::File;
using SharedPositions = std::shared_ptr<const PositionsByFile>;

class PositionCache {
 public:
  static PositionCache& Get() {
    static PositionCache cache;
    return cache;
  }

  // Null if the file is not there as it is now.
  SharedPositions Find(const std::string& version, int64_t rows) {
    const std::scoped_lock lock(mutex_);
    const Entry* entry = entries_.Find(version);
    return entry != nullptr && entry->rows == rows ? entry->positions : nullptr;
  }

  void Keep(const std::string& version, int64_t rows, SharedPositions positions) {
    int64_t bytes = kBytesPerEntry + 2 * std::ssize(version);
    for (const auto& [path, set] : *positions) bytes += std::ssize(path) + set.bytes();
    const int64_t capacity = PositionCacheCapacity();
    if (version.empty() || bytes > capacity / 2) return;
    const std::scoped_lock lock(mutex_);
    bytes_ += bytes - entries_.Take(version).bytes;
    entries_.Add(version, {std::move(positions), rows, bytes});
    ShrinkTo(capacity);
  }

  int64_t bytes() {
    const std::scoped_lock lock(mutex_);
    return bytes_;
  }

 private:
  static constexpr int64_t kBytesPerEntry = 256;

  struct Entry {
    SharedPositions positions;
    int64_t rows = 0, bytes = 0;
  };

  PositionCache() {
    AddIdleMemoryDropper([] {
      const std::scoped_lock lock(Get().mutex_);
      Get().ShrinkTo(0);
    });
  }

  // REQUIRES: the lock.
  void ShrinkTo(int64_t bytes) {
    while (bytes_ > bytes) bytes_ -= entries_.TakeOldest().bytes;
  }

  std::mutex mutex_;
  int64_t bytes_ = 0;
  storage::cache::RecentlyUsed<std::string, Entry> entries_;  // By storage::ContentVersion.
};

}  // namespace

std::optional<std::vector<PlainFile>> AsPlainFiles(const iceberg::TableMetadata& table,
                                                   const iceberg::DeleteFiles& deletes) {
  std::vector<storage::ExpectedFile> expected;
  for (const iceberg::DataFilePtr& file : deletes) {
    if (file->format != iceberg::ParquetFormat()) return std::nullopt;
    expected.push_back(Expected(table, *file));
  }
  storage::FetchFooters(expected);
  std::vector<PlainFile> files;
  for (size_t i = 0; i < deletes.size(); ++i) {
    const auto& [location, rows, targets] =
        files.emplace_back(std::move(expected[i].location), deletes[i]->record_count);
    if (!PositionCache::Get().Find(storage::ContentVersion(location), rows) &&
        !IsPlainPositionFile(location, rows)) {
      return std::nullopt;
    }
  }
  return files;
}

SharedPositions LoadPositions(const PlainFile& file) {
  const std::string version = storage::ContentVersion(file.location);
  SharedPositions positions = PositionCache::Get().Find(version, file.rows);
  CountInProfile({positions ? "delete files cached" : "delete files read", 1});
  if (positions) return positions;
  positions = std::make_shared<const PositionsByFile>(ReadPositionFile(file.location, file.rows));
  PositionCache::Get().Keep(version, file.rows, positions);
  return positions;
}

void MarkDeletes(const engine::PositionDeletes& deletes, engine::RowMasks& masks,
                 const std::stop_token& stop) {
  // A union costs as much as its larger side, so the small files come first.
  std::vector<const PlainFile*> files;
  files.reserve(deletes.files.size());
  for (const PlainFile& file : deletes.files) files.push_back(&file);
  std::ranges::sort(files, {}, &PlainFile::rows);
  for (const PlainFile* file : files) {
    ThrowIfStopped(stop);
    const SharedPositions positions = LoadPositions(*file);
    for (const size_t index : file->targets) {
      const engine::PositionDeletes::Target& target = deletes.targets[index];
      if (const auto found = positions->find(target.path); found != positions->end()) {
        masks.AddPositions(target.mask, target.first_id, target.rows, found->second);
      }
    }
  }
}

int64_t PositionCacheBytes() { return PositionCache::Get().bytes(); }

int64_t PositionCacheCapacity() { return IdleMemoryAllowance(); }

}  // namespace freshet::scan
