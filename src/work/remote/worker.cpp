#include "work/remote/worker.h"

#include <utility>

#include "base/current_error.h"
#include "work/remote/frames.h"
#include "work/remote/wire.h"
#include "work/remote/worker_folder.h"
#include "work/remote/worker_inbox.h"
#include "work/remote/worker_run.h"

namespace freshet::work {
namespace {

// False if nobody listens any more. The input then ends too, and with it the worker.
bool SendFromWorker(int output, char kind, std::string_view payload) {
  try {
    WriteFrame(output, kind, payload);
    return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kIo) throw;
    return false;
  }
}

bool SendCurrentError(int output) {
  return SendFromWorker(output, kReportFrame,
                        EncodeEnd({.kind = AttemptEnd::Kind::kFailed, .error = CurrentError()}));
}

void ServeLetter(WorkerInbox::Letter letter, const std::stop_token& stop, TaskRunner& runner,
                 int output) {
  const auto tell = [&](const AttemptProgress& progress) {
    SendFromWorker(output, kProgressFrame, EncodeProgress(progress));
  };
  const auto deliver = [&](const TaskRunner::Result& result) {
    try {
      return SendFromWorker(output, kReportFrame, EncodeEnd(result.end, result.loans));
    } catch (const std::exception&) {
      SendCurrentError(output);  // It is too large.
      return false;
    }
  };
  try {
    const ReceivedTask task = DecodeTask(letter.credentials, std::exchange(letter.task, {}));
    runner.Run(task, stop, tell, deliver);
  } catch (const std::exception&) {
    SendCurrentError(output);
  }
}

}  // namespace

void ServeUnits(int input, int output, const std::string& spill_dir) {
  const WorkerFolder folder(spill_dir);
  TaskRunner runner(folder.path());
  WriteFrame(output, kHelloFrame, WireVersion());
  WorkerInbox inbox(input);
  while (std::optional<WorkerInbox::Letter> letter = inbox.Next()) {
    ServeLetter(*std::move(letter), inbox.ended(), runner, output);
  }
}

}  // namespace freshet::work
