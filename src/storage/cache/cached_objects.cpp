#include "storage/cache/cached_objects.h"

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "storage/cache/caches.h"
#include "storage/cache/disk_cache.h"
#include "storage/cache/memory_cache.h"
#include "storage/files.h"
#include "storage/s3/access.h"
#include "storage/s3/objects.h"

namespace freshet::storage::cache {
namespace {

// Fetching this much more costs less time than a second request.
constexpr int64_t kSmallFileBytes = 512 << 10;
constexpr int64_t kLongestFooterGuess = 1 << 20;

// Where the footer probably lies, from the start of a block. A small file is taken whole.
ByteRange FooterRange(int64_t size) {
  if (size <= kSmallFileBytes) return {0, size};
  const int64_t guess = std::clamp(size / 256, kBlockBytes, kLongestFooterGuess);
  return {(size - guess) / kBlockBytes * kBlockBytes, size};
}

// Whatever was cached of a file that has gone is of no more use.
std::string Get(std::string_view location, int64_t offset, int64_t size, s3::ObjectInfo& info) {
  try {
    return s3::Get(location, offset, size, &info);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kMissingFile) ForgetCached(location);
    throw;
  }
}

VersionPtr AskForVersion(std::string_view location) {
  if (const std::optional<s3::ObjectInfo> info = s3::Head(location)) {
    return NoteVersion(location, info->size, info->etag);
  }
  ForgetCached(location);
  Fail(ErrorKind::kMissingFile, "Cannot read {}: No such file", location);
}

bool IsTrusted(const VersionPtr& version, int64_t size) {
  return version && version->size == size && HasUniqueName(version->location);
}

bool HoldsFrom(const Version& version, int64_t offset) {
  return MemoryCache::Get().Holds(version, offset) ||
         DiskCache::Get().Holds(version, {offset, version.size});
}

// `tail` starts with a block.
void KeepOnDisk(const Version& version, std::string_view tail) {
  const int64_t start = version.size - std::ssize(tail);
  for (int64_t begin = start; begin < version.size; begin += kPieceBytes) {
    DiskCache::Get().Fill(
        version, {begin, std::min(begin + kPieceBytes, version.size)},
        [&](ByteRange part) { return std::string(tail.substr(part.begin - start, part.size())); });
  }
}

// Memory is left to metadata for as long as the disk will do.
void KeepFooter(const Version& version, std::string_view tail) {
  KeepOnDisk(version, tail);
  if (!HoldsFrom(version, version.size - std::ssize(tail))) MemoryCache::Get().Keep(version, tail);
}

void KeepWhole(const Version& version, std::string_view bytes) {
  MemoryCache::Get().Keep(version, bytes);
  KeepOnDisk(version, bytes);
}

bool MayKeepWhole(std::string_view location) {
  return HasUniqueName(location) && s3::CachesMetadata(location);
}

}  // namespace

VersionPtr OpenVersion(std::string_view location) {
  const VersionPtr known = FindVersion(location);
  return known ? known : AskForVersion(location);
}

std::string Fetch(const Version& version, ByteRange range) {
  s3::ObjectInfo info;
  std::string bytes = Get(version.location, range.begin, range.size(), info);
  if (info.size != version.size || (!version.etag.empty() && info.etag != version.etag) ||
      std::ssize(bytes) != range.size()) {
    ForgetCached(version.location);
    Fail(ErrorKind::kMissingFile, "The file {} was overwritten while it was being read",
         version.location);
  }
  return bytes;
}

void FetchToDisk(const Version& version, ByteRange range) {
  DiskCache::Get().Fill(version, {range.begin, std::min(range.end, version.size)},
                        [&](ByteRange part) { return Fetch(version, part); });
}

bool Lacks(std::string_view location, ByteRange range) {
  const VersionPtr version = FindVersion(location);
  if (!version) return true;
  range.end = std::min(range.end, version->size);
  return range.size() > 0 && !MemoryCache::Get().Holds(*version, range.begin) &&
         !DiskCache::Get().Holds(*version, range);
}

size_t ReadCached(const Version& version, int64_t offset, std::span<char> buffer) {
  if (MemoryCache::Get().Read(version, offset, buffer)) return buffer.size();
  return DiskCache::Get().Read(version, offset, buffer);
}

void FetchFooter(std::string_view location, int64_t size) {
  VersionPtr version = FindVersion(location);
  if (!version && size > 0) {
    const ByteRange footer = FooterRange(size);
    s3::ObjectInfo info;
    const std::string tail = Get(location, footer.begin, footer.size(), info);
    version = NoteVersion(location, info.size, info.etag);
    if (info.size == size && std::ssize(tail) == footer.size()) KeepFooter(*version, tail);
    return;
  }
  if (!IsTrusted(version, size)) version = AskForVersion(location);
  const ByteRange footer = FooterRange(version->size);
  if (footer.size() > 0 && !HoldsFrom(*version, footer.begin)) {
    KeepFooter(*version, Fetch(*version, footer));
  }
}

bool HasFooter(std::string_view location, int64_t size) {
  const VersionPtr version = FindVersion(location);
  return IsTrusted(version, size) && HoldsFrom(*version, FooterRange(size).begin);
}

bool IsWorthFetching(std::string_view location) {
  if (!MayKeepWhole(location) || (!IsDiskCacheOn() && MemoryCache::Get().capacity() == 0)) {
    return false;
  }
  const VersionPtr version = FindVersion(location);
  return !version || !HoldsFrom(*version, 0);
}

std::string ReadWhole(std::string_view location) {
  if (!MayKeepWhole(location)) return s3::Get(location, 0, INT64_MAX);
  if (const VersionPtr version = FindVersion(location); version && HoldsFrom(*version, 0)) {
    std::string bytes(version->size, '\0');
    if (ReadCached(*version, 0, bytes) == bytes.size()) return bytes;
  }
  s3::ObjectInfo info;
  std::string bytes = Get(location, 0, INT64_MAX, info);
  KeepWhole(*NoteVersion(location, std::ssize(bytes), info.etag), bytes);
  return bytes;
}

void KeepWritten(std::string_view location, std::string_view bytes) {
  ForgetCached(location);
  if (MayKeepWhole(location)) KeepWhole(*NoteVersion(location, std::ssize(bytes), ""), bytes);
}

void KeepUploaded(std::string_view location, const std::string& local_file) {
  ForgetCached(location);
  if (!HasUniqueName(location)) return;
  DiskCache::Get().Adopt(*NoteVersion(location, FileSize(local_file), ""), local_file);
}

}  // namespace freshet::storage::cache
