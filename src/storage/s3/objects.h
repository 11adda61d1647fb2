#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "storage/aws/failure.h"

// S3's objects by location, without any cache. Every call retries what may pass, and renews expired
// credentials. Errors name the location, and are kMissingFile, kDenied, kUnavailable, kCancelled
// (see storage/waiting.h) or kIo. Thread-safe.
namespace freshet::storage::s3 {

struct ObjectInfo {
  int64_t size = 0;  // Of the whole object.
  int64_t modified_millis = 0;
  std::string etag;
  std::string write_id;  // From Head: which call made it, if that marked it.
};

// One request. Nothing if there is no such object.
std::optional<ObjectInfo> Head(std::string_view location);

// Up to `size` bytes from `offset`: fewer only if the object ends first. One request for up to 8
// MB; the rest comes in parallel ranges of the same version. Sets `info`, if given, at no cost; but
// if `offset` is at or past the end, or `size` is 0, that takes a second request.
std::string Get(std::string_view location, int64_t offset, int64_t size,
                ObjectInfo* info = nullptr);

// Fills all of `buffer` from `offset`, in parallel ranges if it is large. Throws kCorrupt if the
// object ends first.
void GetInto(std::string_view location, int64_t offset, std::span<char> buffer);

void Put(std::string_view location, std::string_view bytes);

// Streams a local file, in parts if it is large. A failure never leaves part of an object.
void Upload(const std::string& local_file, std::string_view location);

// These give false and change nothing if the object exists. They throw kOutcomeUnknown if they
// cannot tell.
bool PutNew(std::string_view location, std::string_view bytes);
bool UploadNew(const std::string& local_file, std::string_view location);

using aws::Patience;

// Deleting what does not exist is not an error. Tries them all, unless the store is down.
void Delete(std::span<const std::string> locations, Patience patience = Patience::kFull);

struct Listed {
  std::string name;  // Relative to the folder. That of a folder ends in a slash.
  ObjectInfo info;
};

enum class Depth { kChildren, kAll };

// What lies in `folder`, sorted, but no more than `most`. With kAll, the only folders are the empty
// objects that mark them; the marker of `folder` itself has the name "".
std::vector<Listed> List(std::string_view folder, Depth depth, size_t most = SIZE_MAX,
                         Patience patience = Patience::kFull);

}  // namespace freshet::storage::s3
