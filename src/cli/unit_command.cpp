#include "cli/unit_command.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "base/error.h"
#include "work/remote/worker.h"

namespace freshet::cli {
namespace {

std::string TemporaryFolder() {
  const char* folder = std::getenv("TMPDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

}  // namespace

void RunUnits(const std::string& spill_dir) {
  if (isatty(STDIN_FILENO) != 0 || isatty(STDOUT_FILENO) != 0) {
    Fail(ErrorKind::kInvalid,
         "'freshet unit' is not for a terminal. Ray starts it, for a server with --ray-address.");
  }
  // Whatever a library prints must not get between the frames.
  const int output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  if (output < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0) {
    FailSystemCall(errno, "take over standard output");
  }
  work::ServeUnits(STDIN_FILENO, output, spill_dir.empty() ? TemporaryFolder() : spill_dir);
}

}  // namespace freshet::cli
