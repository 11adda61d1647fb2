#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>

// Reading data files wherever they lie. Errors are those of files.h.
namespace freshet::storage {

// A file that is read by ranges. Thread-safe.
//
// One on S3 is read through the caches, as the version that was last seen. So first call
// FetchFooters, once for each statement or unit.
class InputFile {
 public:
  static std::unique_ptr<InputFile> Open(std::string_view location);
  virtual ~InputFile() = default;

  virtual int64_t size() const = 0;

  // Gives fewer bytes than `buffer` takes only if the file ends first.
  virtual size_t Read(int64_t offset, std::span<char> buffer) = 0;
  std::string ReadRange(int64_t offset, int64_t count);
};

// Like Exists, but without a request for a remote file whose version is known.
bool CanOpen(std::string_view location);

// Those for which Exists is false. S3 is asked about several at once.
std::set<std::string> MissingFiles(const std::set<std::string>& locations);

struct ExpectedFile {
  std::string location;
  int64_t size = -1;  // As a manifest has it, or -1.
};

// Readies the remote ones of these files for InputFile, side by side, and passes over those that
// are missing. What the caches have of a file is trusted if it has the expected size and a UUID in
// its name. Otherwise S3 is asked whether it has changed.
void FetchFooters(std::span<const ExpectedFile> files);

// Fetches the remote ones side by side, if that spares ReadFile its requests, and passes over those
// that are missing. All may be in memory at once.
void FetchAhead(std::span<const std::string> locations);

}  // namespace freshet::storage
