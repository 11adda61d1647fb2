#pragma once

#include <functional>
#include <future>

namespace freshet {

// Like a std::jthread, but its thread then waits a few seconds for more work. A new thread starts
// with another of malloc's arenas and with cold caches, which is much of what brief work costs.
// A thread whose priority was lowered is not kept.
class SpareThread {
 public:
  // `work` must not throw, and must leave nothing in thread-local variables that others rely on.
  explicit SpareThread(std::function<void()> work);
  SpareThread(SpareThread&&) = default;
  ~SpareThread();  // Waits until `work` has ended and is destroyed.

 private:
  std::future<void> ended_;
};

}  // namespace freshet
