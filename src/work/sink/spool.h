#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "work/sink/local_file.h"
#include "work/sink/runs.h"

namespace freshet::work {

// A temporary file for the runs of some partitions that do not fit in memory. What is added to a
// partition points back to what came before, so that memory holds only the last. Thread-safe.
class Spool {
 public:
  // Runs that lie together in the file.
  struct Extent {
    int64_t offset = 0;
    int64_t bytes = 0;  // 0 for none.
    int64_t rows = 0;
  };

  // The file is made only when it is needed, and goes with the spool.
  explicit Spool(std::string path) : path_(std::move(path)) {}
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool();

  Extent Add(const Runs& runs, const Extent& before);

  // An extent and all those before it, oldest first.
  std::vector<Extent> Chain(Extent last) const;
  Runs Read(const Extent& extent) const;

 private:
  const std::string path_;
  std::once_flag opened_;
  std::optional<LocalFile> file_;
  std::atomic<int64_t> size_ = 0;
};

}  // namespace freshet::work
