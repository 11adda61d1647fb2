#pragma once

#include <cstdint>
#include <expected>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "storage/aws/failure.h"
#include "storage/s3/access.h"
#include "storage/s3/objects.h"

// S3's operations, each as one request that is tried once. Thread-safe.
namespace freshet::storage::s3 {

// Where a request goes, and who makes it.
struct Target {
  std::string bucket;
  std::string key;
  std::string endpoint;
  std::string region;
  bool is_path_style = false;
  aws::Credentials credentials;
  Encryption encryption;
};

template <typename T = void>
using Answer = std::expected<T, aws::Failure>;

Answer<ObjectInfo> HeadObject(const Target& target);

struct Range {
  int64_t offset = 0;
  int64_t size = 0;  // Above 0.
  std::string etag;  // If given, another version is a failure with the status 412.
};

// Passes the range to `take` piece by piece, each with its place in the range. What it is passed
// before a failure means nothing.
using Receiver = std::function<void(size_t at, std::string_view bytes)>;
Answer<ObjectInfo> GetObject(const Target& target, const Range& range, const Receiver& take);

// What is to be uploaded. `read` fills all of `buffer` from `at`, and may throw an Error.
struct Body {
  int64_t size = 0;
  std::function<void(int64_t at, std::span<char> buffer)> read;
};

// With a `write_id`, it fails with the status 412 if the object exists.
Answer<> PutObject(const Target& target, const Body& body, const std::string& write_id = "");

// These give the upload's id, and the part's tag. Parts count from 1.
Answer<std::string> CreateUpload(const Target& target, const std::string& write_id);
Answer<std::string> UploadPart(const Target& target, const std::string& upload, int part,
                               const Body& body);
Answer<> CompleteUpload(const Target& target, const std::string& upload,
                        std::span<const std::string> part_tags, bool must_be_new);
Answer<> AbortUpload(const Target& target, const std::string& upload);

Answer<> DeleteObject(const Target& target);
// Gives those of the bucket's `keys` that it failed to delete.
Answer<std::vector<std::string>> DeleteObjects(const Target& target,
                                               std::span<const std::string> keys);

struct Page {
  std::vector<Listed> entries;  // Named by whole keys.
  std::string next;             // "" after the last page.
};

// Keys that start with the target's.
Answer<Page> ListObjects(const Target& target, Depth depth, int most, const std::string& page);

}  // namespace freshet::storage::s3
