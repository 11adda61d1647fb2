#pragma once

#include <string_view>

namespace freshet::storage {

// Sole ownership of a folder, until destruction or the end of the process, however it ends.
class DirectoryLock {
 public:
  // Creates the folder if needed. Throws kConflict, naming the owner's process id, if it is taken.
  explicit DirectoryLock(std::string_view folder);
  DirectoryLock(const DirectoryLock&) = delete;
  DirectoryLock& operator=(const DirectoryLock&) = delete;
  ~DirectoryLock();

 private:
  int descriptor_;
};

}  // namespace freshet::storage
