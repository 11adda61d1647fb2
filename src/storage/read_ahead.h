#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "storage/cache/versions.h"
#include "storage/read_plan.h"

namespace freshet::storage {

class InputFile;

// Follows readers through a plan, and brings what lies just ahead of them into the disk cache, so
// that they seldom wait for S3. It starts threads only if something has to be fetched, and leaves
// it to the readers to meet any error. Thread-safe.
class ReadAhead {
 public:
  ReadAhead() = default;
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;
  // Gives up the requests in flight.
  ~ReadAhead();

  // Adds to the plan. Requests in flight take about a twentieth of `memory_bytes`.
  void Expect(const ReadPlan& plan, int64_t memory_bytes);

  // A remote file, always as the version that it had when first opened or fetched here. So a reader
  // may open it twice, and use one's footer for the other.
  std::unique_ptr<InputFile> Open(const std::string& location);

  // Call before each read. Fetches the piece of the plan around `offset`, if nobody has yet.
  void Reach(const std::string& location, int64_t offset);

 private:
  // One request.
  struct Piece {
    const std::string* location = nullptr;
    ByteRange range;
    bool is_reached = false;
    bool is_considered = false;
  };

  cache::VersionPtr VersionOf(const std::string& location);
  void QueueAfter(size_t reached);  // REQUIRES: the lock.
  void Work(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any queued_;
  std::vector<Piece> pieces_;                                     // In the order of reading.
  std::map<std::string, std::multimap<int64_t, size_t>> places_;  // By location and offset.
  std::map<std::string, cache::VersionPtr> versions_;
  std::deque<Piece> queue_;
  size_t most_threads_ = 0, idle_threads_ = 0;
  int64_t reached_bytes_ = 0;
  bool has_failed_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace freshet::storage
