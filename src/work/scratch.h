#pragma once

#include <cstdint>
#include <string>

namespace freshet::work {

// A new local folder for temporary files, removed with all that it holds on destruction. It is
// not durable, and start-up removes any that a crash leaves.
class Scratch {
 public:
  explicit Scratch(const std::string& parent);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const std::string& path() const { return path_; }

  // The size of its files at this moment. Safe while others write there.
  int64_t Bytes() const;

 private:
  std::string path_;
};

}  // namespace freshet::work
