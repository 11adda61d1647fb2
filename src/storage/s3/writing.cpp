// The functions of objects.h that write.

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/error.h"
#include "base/log.h"
#include "base/random.h"
#include "storage/files.h"
#include "storage/s3/call.h"
#include "storage/s3/objects.h"
#include "storage/waiting.h"

namespace freshet::storage::s3 {
namespace {

// S3 takes up to 10,000 parts, each but the last of 5 MB or more. An upload in parts costs two more
// round trips.
constexpr int64_t kPartBytes = int64_t{8} << 20;
constexpr int64_t kLargestWhole = 2 * kPartBytes;
constexpr int64_t kMostParts = 10'000;
constexpr size_t kParallelParts = 8;

constexpr int kPreconditionFailed = 412;

Body BodyOf(std::string_view bytes) {
  return {std::ssize(bytes), [bytes](int64_t at, std::span<char> buffer) {
            bytes.copy(buffer.data(), buffer.size(), at);
          }};
}

Body PartOf(const Body& whole, int64_t start, int64_t most) {
  return {std::min(most, whole.size - start),
          [&whole, start](int64_t at, std::span<char> buffer) { whole.read(start + at, buffer); }};
}

// Threads may read it side by side.
class LocalFile {
 public:
  explicit LocalFile(const std::string& path)
      : path_(path), descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_ < 0) FailSystemCall(errno, "read " + path_);
  }
  LocalFile(const LocalFile&) = delete;
  LocalFile& operator=(const LocalFile&) = delete;
  ~LocalFile() { close(descriptor_); }

  void Read(int64_t at, std::span<char> buffer) const {
    while (!buffer.empty()) {
      const ssize_t count = pread(descriptor_, buffer.data(), buffer.size(), at);
      if (count < 0 && errno == EINTR) continue;
      if (count <= 0) FailSystemCall(count == 0 ? EIO : errno, "read " + path_);
      buffer = buffer.subspan(count);
      at += count;
    }
  }

 private:
  const std::string& path_;
  const int descriptor_;
};

// A request whose answer was lost is sent again, by libcurl even unnoticed, and may then be refused
// for its own first effect. So a write that cannot be repeated marks its object.
bool WasWrittenBy(std::string_view location, const std::string& write_id) {
  const std::optional<ObjectInfo> info = Head(location);
  return info && info->write_id == write_id;
}

void Abort(std::string_view location, const std::string& upload) {
  const StopScope shield({});
  try {
    Call call("abort the upload of", location, Patience::kBrief);
    const Answer<> answer =
        call.Try([&](const Target& target) { return AbortUpload(target, upload); });
    if (!answer && answer.error().status != 404) call.Throw(answer.error());
  } catch (const Error& error) {
    Log(LogLevel::kWarning, error.what());
  }
}

void PutInParts(std::string_view location, const Body& body) {
  const int64_t part_bytes = std::max(kPartBytes, body.size / kMostParts + 1);
  const std::string write_id = RandomUuid();
  const std::string upload = Call("write", location).Require([&](const Target& target) {
    return CreateUpload(target, write_id);
  });
  try {
    std::vector<std::string> tags((body.size + part_bytes - 1) / part_bytes);
    InParallel(tags.size(), kParallelParts, [&](size_t i) {
      const Body part = PartOf(body, i * part_bytes, part_bytes);
      tags[i] = Call("write", location).Require([&](const Target& target) {
        return UploadPart(target, upload, static_cast<int>(i + 1), part);
      });
    });
    Call call("write", location);
    const Answer<> answer =
        call.Try([&](const Target& target) { return CompleteUpload(target, upload, tags); });
    if (!answer && (answer.error().MayPass() || !WasWrittenBy(location, write_id))) {
      call.Throw(answer.error());
    }
  } catch (...) {
    Abort(location, upload);
    throw;
  }
}

void PutBody(std::string_view location, const Body& body) {
  if (body.size > kLargestWhole) return PutInParts(location, body);
  Call("write", location).Require([&](const Target& target) { return PutObject(target, body); });
}

}  // namespace

void Put(std::string_view location, std::string_view bytes) { PutBody(location, BodyOf(bytes)); }

bool PutNew(std::string_view location, std::string_view bytes) {
  const StopScope shield({});  // This is a commit, and cancelling would leave it in doubt.
  const std::string write_id = RandomUuid();
  Call call("write", location);
  bool exists = false;
  try {
    const Answer<> answer =
        call.Try([&](const Target& target) { return PutObject(target, BodyOf(bytes), write_id); });
    if (answer) return true;
    exists = answer.error().status == kPreconditionFailed;
    if (!exists) call.Throw(answer.error());
    return WasWrittenBy(location, write_id);
  } catch (const Error& error) {
    if (!exists && !call.is_in_doubt()) throw;
    Fail(ErrorKind::kOutcomeUnknown, "{} may or may not have been written. {}", location,
         error.what());
  }
}

void Upload(const std::string& local_file, std::string_view location) {
  const LocalFile file(local_file);
  PutBody(location, {FileSize(local_file), std::bind_front(&LocalFile::Read, &file)});
}

}  // namespace freshet::storage::s3
