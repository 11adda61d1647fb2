#pragma once

#include <string>

namespace freshet::work {

// A worker's folder for temporary files, which only its user can read. It is locked while the
// process lives, so the next worker to start can tell and remove those of killed ones.
class WorkerFolder {
 public:
  // `parent` may be shared with other programs.
  explicit WorkerFolder(const std::string& parent);
  WorkerFolder(const WorkerFolder&) = delete;
  WorkerFolder& operator=(const WorkerFolder&) = delete;
  ~WorkerFolder();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
  int lock_ = -1;
};

}  // namespace freshet::work
