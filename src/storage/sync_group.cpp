#include "storage/sync_group.h"

#include <condition_variable>
#include <deque>
#include <exception>
#include <filesystem>
#include <mutex>
#include <set>
#include <stop_token>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/fault.h"
#include "base/profile.h"
#include "base/spare_thread.h"
#include "storage/files.h"

namespace freshet::storage {
namespace {

// They only wait for the disk, which flushes its cache once for all that ask meanwhile.
constexpr size_t kMostSyncingThreads = 4;

thread_local SyncGroup* current_sync_group = nullptr;

}  // namespace

class SyncGroup::State {
 public:
  ~State() { ending_.request_stop(); }

  void Add(const std::string& path) {
    const std::scoped_lock lock(mutex_);
    folders_.insert(std::filesystem::path(path).parent_path());
    Enqueue(path);
  }

  void Await() {
    const ProfileStep step("Wait for the disk");
    std::unique_lock lock(mutex_);
    for (const std::string& folder : std::exchange(folders_, {})) Enqueue(folder);
    drained_.wait(lock, [this] { return unfinished_ == 0; });
    CountInProfile({"syncs", std::exchange(finished_, 0)});
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  // REQUIRES: the mutex is held.
  void Enqueue(const std::string& path) {
    if (threads_.size() <= unfinished_ && threads_.size() < kMostSyncingThreads) {
      threads_.emplace_back([this] { Work(); });
    }
    queue_.push_back(path);
    ++unfinished_;
    has_work_.notify_one();
  }

  void Work() {
    const std::stop_token stop = ending_.get_token();
    std::unique_lock lock(mutex_);
    while (has_work_.wait(lock, stop, [this] { return !queue_.empty(); }) &&
           !stop.stop_requested()) {
      const std::string path = std::move(queue_.front());
      queue_.pop_front();
      lock.unlock();
      const std::exception_ptr failure = TrySync(path, stop);
      lock.lock();
      if (!failure_) failure_ = failure;
      ++finished_;
      if (--unfinished_ == 0) drained_.notify_all();
    }
  }

  static std::exception_ptr TrySync(const std::string& path, const std::stop_token& stop) {
    try {
      FaultPoint("storage.sync", stop);
      SyncFolder(path);
      return nullptr;
    } catch (const Error& error) {
      // Temporary files, and those of a failed attempt, may be gone by now.
      return error.kind() == ErrorKind::kMissingFile ? nullptr : std::current_exception();
    } catch (...) {
      return std::current_exception();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any has_work_;
  std::condition_variable drained_;
  std::deque<std::string> queue_;
  std::set<std::string> folders_;  // With names that are not synced yet.
  size_t unfinished_ = 0;
  int64_t finished_ = 0;  // Since the last Await.
  std::exception_ptr failure_;
  std::stop_source ending_;
  std::vector<SpareThread> threads_;  // Last, so that they end first.
};

SyncGroup* SyncGroup::Current() { return current_sync_group; }

SyncGroup::SyncGroup() : state_(std::make_unique<State>()) {}
SyncGroup::~SyncGroup() = default;

void SyncGroup::Add(const std::string& path) { state_->Add(path); }
void SyncGroup::Await() { state_->Await(); }

SyncScope::SyncScope(SyncGroup* group) : outer_(std::exchange(current_sync_group, group)) {}
SyncScope::~SyncScope() { current_sync_group = outer_; }

}  // namespace freshet::storage
