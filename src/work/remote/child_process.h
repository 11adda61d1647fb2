#pragma once

#include <sys/types.h>

#include <chrono>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "work/remote/frames.h"

namespace freshet::work {

// A program that talks in frames on its standard input and output. What it writes to standard error
// goes to the log. It inherits none of this process's files, and no secret of its environment.
class ChildProcess {
 public:
  // The program is looked for on PATH. `name` is for the log. Throws kUnavailable.
  ChildProcess(std::string name, std::vector<std::string> command);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  // These two are for any thread. If the process has gone they do nothing, and Receive tells.
  void Send(char kind, std::string_view payload);
  void HangUp();  // Ends its input, and wakes whatever waits in Send or Receive.

  // The rest is for one thread.

  // Nothing if it has closed its output, or has been silent for `patience`. Throws kCorrupt.
  std::optional<Frame> Receive(std::chrono::seconds patience);
  bool was_silent() const { return was_silent_; }

  // Hangs up, and kills it and its children unless it exits in time. Gives what became of it, as in
  // "ended with status 1, after saying: ...". Call it at most once.
  std::string End(std::chrono::milliseconds patience);

 private:
  // A connected pair of sockets. Unlike a pipe, it can be shut under a thread that waits.
  struct Link {
    Link();
    Link(const Link&) = delete;
    Link& operator=(const Link&) = delete;
    ~Link();
    void CloseTheirs();

    int ours = -1, theirs = -1;
  };

  void CopyLog();
  void LogLine(std::string_view line);

  const std::string name_;
  Link frames_, log_;
  pid_t pid_ = 0;  // Until it has ended.
  std::mutex send_mutex_;
  bool was_silent_ = false;
  std::string last_words_;  // The logger's, until it is joined.
  std::jthread logger_;
};

}  // namespace freshet::work
