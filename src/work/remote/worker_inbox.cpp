#include "work/remote/worker_inbox.h"

#include <cstdlib>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "storage/waiting.h"
#include "work/remote/frames.h"
#include "work/remote/worker.h"

namespace freshet::work {
namespace {

constexpr std::chrono::seconds kLongestWindDown(10);

}  // namespace

WorkerInbox::WorkerInbox(int input) : thread_([this, input] { Listen(input); }) {}

WorkerInbox::~WorkerInbox() {
  const std::scoped_lock lock(mutex_);
  is_closing_ = true;
  changed_.notify_all();
}

std::optional<WorkerInbox::Letter> WorkerInbox::Next() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return ended_.stop_requested() || !letters_.empty(); });
  if (error_) std::rethrow_exception(error_);
  if (ended_.stop_requested()) return std::nullopt;
  Letter letter = std::move(letters_.front());
  letters_.pop_front();
  return letter;
}

void WorkerInbox::Listen(int input) {
  std::exception_ptr error;
  try {
    ReadLetters(input);
  } catch (...) {
    error = std::current_exception();
  }
  storage::StopRetrying();
  std::unique_lock lock(mutex_);
  error_ = error;
  ended_.request_stop();
  changed_.notify_all();
  if (changed_.wait_for(lock, kLongestWindDown, [this] { return is_closing_; })) return;
  Log(LogLevel::kWarning, "The worker's input has ended, and its unit did not stop in time");
  std::_Exit(EXIT_FAILURE);
}

void WorkerInbox::ReadLetters(int input) {
  std::string credentials;
  while (std::optional<Frame> frame = ReadFrame(input)) {
    if (frame->kind == kCredentialsFrame) {
      credentials = std::move(frame->payload);
    } else if (frame->kind == kTaskFrame) {
      const std::scoped_lock lock(mutex_);
      letters_.push_back({std::exchange(credentials, {}), std::move(frame->payload)});
      changed_.notify_all();
    } else {
      Fail(ErrorKind::kUnsupported, "A worker of this version knows no message of the kind {}",
           int{static_cast<unsigned char>(frame->kind)});
    }
  }
}

}  // namespace freshet::work
