#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <exception>

#include "cli/command_line.h"
#include "cli/serve_command.h"
#include "cli/sql_command.h"
#include "cli/streams.h"
#include "cli/unit_command.h"

namespace freshet::cli {
namespace {

constexpr int kUsageStatus = 2;

void PrepareProcess() {
  // A file of ours must not take the number of a closed standard stream, and so get its output.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }

  // A closed pipe and a file size limit become errors of the write that meets them.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  // The usual soft limit is less than connections alone may need.
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

int Main(int argc, const char* const* argv) {
  int failure_status = kUsageStatus;
  try {
    const CommandLine line = ParseCommandLine(argc, argv);
    failure_status = EXIT_FAILURE;
    PrepareProcess();
    if (line.command == CommandLine::Command::kSql) return RunSql(line.options);
    if (line.command == CommandLine::Command::kServe) Serve(line.options);
    if (line.command == CommandLine::Command::kUnit) RunUnits(line.unit_spill_dir);
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    PrintError(error.what());
    return failure_status;
  }
}

}  // namespace
}  // namespace freshet::cli

int main(int argc, char** argv) { return freshet::cli::Main(argc, argv); }
