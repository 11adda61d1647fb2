#include "base/fault.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <mutex>

#include "base/fault_folder.h"
#include "base/stop.h"

namespace freshet {
namespace {

struct FaultSetting {
  static FaultSetting& Get() {
    static auto* const setting = new FaultSetting(std::getenv("FRESHET_FAULT_DIR"));
    return *setting;
  }

  explicit FaultSetting(const char* given) : folder(given ? given : ""), is_on(!folder.empty()) {}

  std::mutex mutex;
  std::string folder;
  std::atomic<bool> is_on;
};

// Workers share a server's fault files, so threads and processes take turns at each.
class FaultFileTurn {
 public:
  explicit FaultFileTurn(const std::string& path) : file_(open(path.c_str(), O_RDWR | O_CLOEXEC)) {
    while (is_held() && flock(file_, LOCK_EX) != 0 && errno == EINTR) {
    }
  }
  FaultFileTurn(const FaultFileTurn&) = delete;
  FaultFileTurn& operator=(const FaultFileTurn&) = delete;
  ~FaultFileTurn() {
    if (is_held()) close(file_);
  }

  bool is_held() const { return file_ >= 0; }

 private:
  const int file_;
};

// Returns the action that is due, if any. The file itself keeps the counts.
std::string TakeAction(const std::string& path) {
  const FaultFileTurn turn(path);
  if (!turn.is_held()) return "";
  std::fstream file(path, std::ios::in | std::ios::out);
  std::string action;
  if (!(file >> action)) return "";
  int64_t skip = 0;
  int64_t times = std::numeric_limits<int64_t>::max();
  file >> skip >> times;
  if (times <= 0) return "";
  file.clear();
  file.seekp(0) << Format("{} {:20} {:20}", action, skip - 1, skip > 0 ? times : times - 1);
  return skip > 0 ? "" : action;
}

}  // namespace

std::string FaultFolder() {
  FaultSetting& setting = FaultSetting::Get();
  const std::scoped_lock lock(setting.mutex);
  return setting.folder;
}

void SetFaultFolder(std::string folder) {
  FaultSetting& setting = FaultSetting::Get();
  const std::scoped_lock lock(setting.mutex);
  setting.is_on = !folder.empty();
  setting.folder = std::move(folder);
}

void FaultPoint(std::string_view name, const std::stop_token& stop) {
  if (!FaultSetting::Get().is_on) return;
  const std::string path = Format("{}/{}", FaultFolder(), name);
  const std::string action = TakeAction(path);
  if (action.empty()) return;
  std::ofstream(path + ".reached", std::ios::app) << Format("{} {}\n", action, getpid());

  if (action == "kill") kill(getpid(), SIGKILL);
  if (action == "io_error") FailSystemCall(EIO, Format("pass {}", name));
  if (action == "disk_full") FailSystemCall(ENOSPC, Format("pass {}", name));
  if (action == "out_of_memory") Fail(ErrorKind::kOutOfMemory, "Out of memory at {}", name);
  Ensure(action == "pause", "a fault file names a known action");
  while (access(path.c_str(), F_OK) == 0) {
    ThrowIfStopped(stop);
    usleep(5000);
  }
}

}  // namespace freshet
