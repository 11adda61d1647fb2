#include "base/fault.h"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <mutex>

#include "base/stop.h"

namespace freshet {
namespace {

// Returns the action that is due, if any. The file itself keeps the counts.
std::string TakeAction(const std::string& path) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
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

void FaultPoint(std::string_view name, const std::stop_token& stop) {
  static const char* const folder = std::getenv("FRESHET_FAULT_DIR");
  if (folder == nullptr) return;
  const std::string path = Format("{}/{}", folder, name);
  const std::string action = TakeAction(path);
  if (action.empty()) return;
  std::ofstream(path + ".reached", std::ios::app) << action << '\n';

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
