#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace freshet::work {

// An open temporary file, which is made if it does not exist. Errors name it, and are kDiskFull or
// kIo. Several threads may use it at once.
class LocalFile {
 public:
  explicit LocalFile(std::string path);
  LocalFile(const LocalFile&) = delete;
  LocalFile& operator=(const LocalFile&) = delete;
  ~LocalFile();

  // Writes the parts one after the other.
  void Write(int64_t offset, std::span<const std::string_view> parts) const;
  std::string Read(int64_t offset, int64_t size) const;

  // Has the disk start on these bytes, so that a later sync finds little left to do.
  void StartFlushing(int64_t offset, int64_t size) const;

 private:
  std::string path_;
  int descriptor_;
};

}  // namespace freshet::work
