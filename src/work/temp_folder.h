#pragma once

#include <optional>
#include <string>

#include "work/scratch.h"

namespace freshet::work {

class Executor;

// A new folder for files that some units of a job write and later ones read, removed with all that
// it holds on destruction. It is local, or in the warehouse if the job is spread by then. So it may
// be on S3, and only units and `storage` may touch it.
//
// It may also hold files of attempts that were given up. Read only those that an Outcome names.
class TempFolder {
 public:
  explicit TempFolder(const Executor& executor);
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  const std::string& path() const { return path_; }
  bool is_shared() const { return !local_; }

 private:
  std::optional<Scratch> local_;
  std::string path_;
};

}  // namespace freshet::work
