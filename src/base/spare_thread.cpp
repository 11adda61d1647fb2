#include "base/spare_thread.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "base/thread_priority.h"

namespace freshet {
namespace {

constexpr std::chrono::seconds kLongestWaitForErrand(5);

struct Errand {
  std::function<void()> work;
  std::promise<void> ended;
};

class SpareThreads {
 public:
  // It is never destroyed, as its threads may outlive main.
  static SpareThreads& Get() {
    static auto* const threads = new SpareThreads;
    return *threads;
  }

  void Start(Errand errand) {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) {
      lock.unlock();
      std::thread(&SpareThreads::Serve, this, std::move(errand), HasLowThreadPriority()).detach();
      return;
    }
    // The last one to have worked is the warmest.
    idle_.back()->errand = std::move(errand);
    idle_.back()->has_errand.notify_one();
    idle_.pop_back();
  }

 private:
  struct Seat {
    Errand errand;
    std::condition_variable has_errand;
  };

  void Serve(Errand first, bool inherits_low_priority) {
    Seat seat{std::move(first)};
    while (true) {
      std::exchange(seat.errand.work, nullptr)();
      std::promise<void> ended = std::move(seat.errand.ended);
      if (inherits_low_priority || HasLowThreadPriority()) return ended.set_value();
      std::unique_lock lock(mutex_);
      idle_.push_back(&seat);
      ended.set_value();
      const auto is_hired = [&] { return seat.errand.work != nullptr; };
      if (!seat.has_errand.wait_for(lock, kLongestWaitForErrand, is_hired)) {
        std::erase(idle_, &seat);
        return;
      }
    }
  }

  std::mutex mutex_;
  std::vector<Seat*> idle_;
};

}  // namespace

SpareThread::SpareThread(std::function<void()> work) {
  Errand errand{std::move(work)};
  ended_ = errand.ended.get_future();
  SpareThreads::Get().Start(std::move(errand));
}

SpareThread::~SpareThread() {
  if (ended_.valid()) ended_.wait();
}

}  // namespace freshet
