#pragma once

#include <condition_variable>
#include <mutex>
#include <set>
#include <stop_token>
#include <string>
#include <thread>

namespace freshet::work {

// The temporary folders of spread jobs, in the warehouse's `exchange`. Whatever else lies there was
// left by a crash, or by a worker that outlived its job, and a thread of this object removes it: at
// the start, and then from time to time. Thread-safe.
class SharedFolders {
 public:
  explicit SharedFolders(const std::string& warehouse);

  // A new folder with a marker in it, which is kept until Release.
  std::string Make();
  static std::string MarkerOf(const std::string& folder);
  void Release(const std::string& folder);

  // Says that an attempt was given up and may still write, so that sweeps follow its job's end.
  void ExpectStrays();

 private:
  void Work(const std::stop_token& stop);
  // Whether there was, or may be, anything to remove.
  bool Sweep(const std::stop_token& stop);
  bool IsInUse(const std::string& folder);

  const std::string root_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::set<std::string> in_use_;
  bool had_strays_ = false;  // In a job whose folder may still be in use.
  bool is_hurried_ = false;
  std::jthread thread_;
};

}  // namespace freshet::work
