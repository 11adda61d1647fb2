#include "work/remote/shared_folders.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/random.h"
#include "storage/fence.h"
#include "storage/files.h"
#include "storage/waiting.h"

namespace freshet::work {
namespace {

// The pause between sweeps doubles from the first to the second.
constexpr std::chrono::seconds kShortestSweepPause(1), kLongestSweepPause(600);

}  // namespace

SharedFolders::SharedFolders(const std::string& warehouse)
    : root_(storage::Child(storage::Canonical(warehouse), "exchange")),
      thread_([this](const std::stop_token& stop) { Work(stop); }) {}

std::string SharedFolders::Make() {
  std::string folder = storage::Child(root_, RandomUuid());
  {
    const std::scoped_lock lock(mutex_);
    in_use_.insert(folder);
  }
  try {
    storage::WriteFile(MarkerOf(folder), "A running job of Freshet uses this folder.\n");
  } catch (...) {
    Release(folder);
    throw;
  }
  return folder;
}

std::string SharedFolders::MarkerOf(const std::string& folder) {
  return storage::Child(folder, "in-use");
}

void SharedFolders::Release(const std::string& folder) {
  const bool is_gone = storage::TryRemoveTree(folder);
  {
    const std::scoped_lock lock(mutex_);
    in_use_.erase(folder);
    if (is_gone && !had_strays_) return;
    if (in_use_.empty()) had_strays_ = false;
    is_hurried_ = true;
  }
  changed_.notify_all();
}

void SharedFolders::ExpectStrays() {
  const std::scoped_lock lock(mutex_);
  had_strays_ = true;
}

void SharedFolders::Work(const std::stop_token& stop) {
  const storage::StopScope scope(stop);
  // The workers of a process that has crashed may write for a little longer.
  std::chrono::seconds pause = Sweep(stop) ? kShortestSweepPause : kLongestSweepPause;
  while (true) {
    std::unique_lock lock(mutex_);
    const auto is_hurried = [&] { return is_hurried_ && pause > kShortestSweepPause; };
    if (changed_.wait_for(lock, stop, pause, is_hurried)) {
      pause = kShortestSweepPause;
      continue;
    }
    if (stop.stop_requested()) return;
    is_hurried_ = false;
    lock.unlock();
    Sweep(stop);
    pause = std::min(pause * 2, kLongestSweepPause);
  }
}

// A folder is in use before it exists, so one that is listed and then found unused is left over.
bool SharedFolders::Sweep(const std::stop_token& stop) {
  bool has_found = false;
  try {
    for (const std::string& name : storage::ListNames(root_)) {
      const std::string folder = storage::Child(root_, name);
      if (MakerOfUuid(name) != UuidMaker::kFreshet || IsInUse(folder)) continue;
      has_found = true;
      // After a takeover, it may be the new process's.
      if (storage::IsFenceOpen()) storage::RemoveTree(folder);
    }
    return has_found;
  } catch (const Error& error) {
    if (!stop.stop_requested()) {
      Log(LogLevel::kWarning, Format("Cannot clean up {}: {}", root_, error.what()));
    }
    return true;
  }
}

bool SharedFolders::IsInUse(const std::string& folder) {
  const std::scoped_lock lock(mutex_);
  return in_use_.contains(folder);
}

}  // namespace freshet::work
