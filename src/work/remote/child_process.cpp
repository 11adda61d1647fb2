#include "work/remote/child_process.h"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/secrets.h"
#include "base/strings.h"

namespace freshet::work {
namespace {

constexpr std::chrono::milliseconds kExitPollInterval(2);
constexpr std::chrono::milliseconds kSocketTimerSlack(50);
constexpr size_t kLongestChildLine = 4096;

// Ray's own variables may hold the cluster's token.
bool IsInheritedByChild(std::string_view variable) {
  const std::string_view name = variable.substr(0, variable.find('='));
  return name.starts_with("RAY_") || (!name.starts_with("AWS_") && !IsSecretProperty(name));
}

std::vector<char*> ChildEnvironment() {
  std::vector<char*> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (IsInheritedByChild(*variable)) variables.push_back(*variable);
  }
  variables.push_back(nullptr);
  return variables;
}

// In a group of its own, so that a terminal's interrupt reaches only this process.
pid_t SpawnChild(std::vector<std::string>& command, int frames, int log) {
  std::vector<char*> arguments(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) arguments[i] = command[i].data();
  const std::vector<char*> environment = ChildEnvironment();

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, frames, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, frames, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, log, STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);

  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);

  pid_t pid = 0;
  const int error =
      posix_spawnp(&pid, arguments[0], &files, &attributes, arguments.data(), environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) {
    Fail(ErrorKind::kUnavailable, "Cannot start '{}': {}", command[0],
         std::generic_category().message(error));
  }
  return pid;
}

// Leaves it unreaped, so that its number cannot become another's.
bool HasChildExited(pid_t pid) {
  siginfo_t exit{};
  return waitid(P_PID, pid, &exit, WEXITED | WNOHANG | WNOWAIT) != 0 || exit.si_pid != 0;
}

}  // namespace

ChildProcess::Link::Link() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    FailSystemCall(errno, "make a pair of sockets");
  }
  ours = ends[0];
  theirs = ends[1];
}

ChildProcess::Link::~Link() {
  CloseTheirs();
  close(ours);
}

void ChildProcess::Link::CloseTheirs() {
  if (theirs >= 0) close(std::exchange(theirs, -1));
}

ChildProcess::ChildProcess(std::string name, std::vector<std::string> command)
    : name_(std::move(name)), pid_(SpawnChild(command, frames_.theirs, log_.theirs)) {
  frames_.CloseTheirs();
  log_.CloseTheirs();
  logger_ = std::jthread([this] { CopyLog(); });
}

ChildProcess::~ChildProcess() {
  if (pid_ != 0) End({});
}

void ChildProcess::Send(char kind, std::string_view payload) {
  const std::scoped_lock lock(send_mutex_);
  try {
    WriteFrame(frames_.ours, kind, payload);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kIo) throw;
    shutdown(frames_.ours, SHUT_WR);  // Nothing may follow half a frame.
  }
}

void ChildProcess::HangUp() { shutdown(frames_.ours, SHUT_RDWR); }

std::optional<Frame> ChildProcess::Receive(std::chrono::seconds patience) {
  const timeval limit{.tv_sec = patience.count()};
  setsockopt(frames_.ours, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
  const auto start = std::chrono::steady_clock::now();
  try {
    return ReadFrame(frames_.ours);
  } catch (const Error&) {
    was_silent_ = std::chrono::steady_clock::now() - start > patience - kSocketTimerSlack;
    if (was_silent_) return std::nullopt;
    Fail(ErrorKind::kCorrupt, "The {} has printed something else than messages for Freshet", name_);
  }
}

std::string ChildProcess::End(std::chrono::milliseconds patience) {
  HangUp();
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!HasChildExited(pid_) && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(kExitPollInterval);
  }
  kill(-pid_, SIGKILL);
  int status = 0;
  while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
  }
  pid_ = 0;
  shutdown(log_.ours, SHUT_RD);  // What is buffered can still be read.
  logger_.join();

  const std::string how = WIFSIGNALED(status) ? Format("was ended by signal {}", WTERMSIG(status))
                                              : Format("ended with status {}", WEXITSTATUS(status));
  return last_words_.empty() ? how : Format("{}, after saying: {}", how, last_words_);
}

void ChildProcess::CopyLog() {
  std::string line;
  std::array<char, kLongestChildLine> buffer{};
  while (true) {
    const ssize_t size = read(log_.ours, buffer.data(), buffer.size());
    if (size < 0 && errno == EINTR) continue;
    if (size <= 0) return LogLine(line);
    for (const char letter : std::string_view(buffer.data(), size)) {
      if (letter == '\n') {
        LogLine(std::exchange(line, {}));
      } else if (line.size() < kLongestChildLine) {
        line += letter;
      }
    }
  }
}

void ChildProcess::LogLine(std::string_view line) {
  line = Trim(line);
  if (line.empty()) return;
  last_words_ = line;
  Log(LogLevel::kWarning, Format("{}: {}", name_, line));
}

}  // namespace freshet::work
