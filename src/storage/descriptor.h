#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace freshet::storage {

// An open local file, read and written by offset. Errors name it. Thread-safe.
class Descriptor {
 public:
  // `flags` and `mode` are those of open(2).
  Descriptor(std::string path, int flags, int mode = 0600);
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  // Throws kIo if it is not a regular file.
  int64_t Size() const;

  // Gives fewer bytes than `buffer` takes only if the file ends first.
  size_t Read(int64_t offset, std::span<char> buffer) const;
  void Write(int64_t offset, std::string_view bytes) const;

 private:
  std::string path_;
  int number_;
};

}  // namespace freshet::storage
