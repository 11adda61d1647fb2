#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>

namespace freshet::work {

// Reads a worker's input on a thread of its own, so that its end stops a running task. If this is
// not destroyed within ten seconds of that end, it ends the process, as nobody is left to do so.
class WorkerInbox {
 public:
  struct Letter {
    std::string credentials, task;  // The payloads of its frames.
  };

  explicit WorkerInbox(int input);
  // Waits for the input to end.
  ~WorkerInbox();

  // Waits. Nothing once the input has ended. Throws if it held something else than frames.
  std::optional<Letter> Next();
  // Requested once the input has ended.
  std::stop_token ended() const { return ended_.get_token(); }

 private:
  void Listen(int input);
  void ReadLetters(int input);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Letter> letters_;
  std::stop_source ended_;
  std::exception_ptr error_;
  bool is_closing_ = false;
  std::jthread thread_;
};

}  // namespace freshet::work
