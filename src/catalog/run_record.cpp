#include "catalog/run_record.h"

#include <utility>

namespace freshet::catalog {

const char* RunStateName(RunState state) {
  switch (state) {
    case RunState::kPending:
      return "PENDING";
    case RunState::kRunning:
      return "RUNNING";
    case RunState::kSuccess:
      return "SUCCESS";
    case RunState::kFailed:
      return "FAILED";
    case RunState::kMerged:
      return "MERGED";
    case RunState::kSkipped:
      return "SKIPPED";
  }
  std::unreachable();
}

}  // namespace freshet::catalog
