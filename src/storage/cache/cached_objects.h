#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "storage/cache/versions.h"
#include "storage/read_plan.h"

// S3's objects by way of the caches. Errors are those of s3/objects.h. Thread-safe.
namespace freshet::storage::cache {

// The most that one request asks for on its way to the disk cache.
inline constexpr int64_t kPieceBytes = 2 << 20;

// The known version, or else the one that S3 has now.
VersionPtr OpenVersion(std::string_view location);

// Straight from S3. Throws kMissingFile if that has another version by now.
std::string Fetch(const Version& version, ByteRange range);

// Brings `range` into the disk cache, if there is room.
void FetchToDisk(const Version& version, ByteRange range);

// Whether neither cache has all of the range.
bool Lacks(std::string_view location, ByteRange range);

// From either cache, up to the first gap. REQUIRES: the file is long enough.
size_t ReadCached(const Version& version, int64_t offset, std::span<char> buffer);

// Makes sure of the version, as FetchFooters says, and brings the end of the file into a cache.
void FetchFooter(std::string_view location, int64_t size);
// Whether that has nothing to do.
bool HasFooter(std::string_view location, int64_t size);

// Whether ReadWhole would fetch the file and keep it.
bool IsWorthFetching(std::string_view location);

// ReadFile. It trusts the caches only for a unique name.
std::string ReadWhole(std::string_view location);

// For what has just been stored at `location`, so that it need not be fetched. Neither throws for
// lack of room.
void KeepWritten(std::string_view location, std::string_view bytes);
void KeepUploaded(std::string_view location, const std::string& local_file);

}  // namespace freshet::storage::cache
