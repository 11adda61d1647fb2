#include "task/history.h"

#include <algorithm>
#include <utility>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "catalog/store.h"

namespace freshet::task {

using catalog::Connection;
using catalog::RunRecord;
using catalog::RunState;

History::History(catalog::Store& store, int limit) : store_(store), limit_(limit) {
  store_.Read([&](Connection& connection) {
    last_sequence_ = catalog::ReadLastRunSequence(connection);
    for (const RunRecord& run : catalog::ReadRunOutlines(connection)) tally_.Recall(run);
    for (RunRecord& record : catalog::ReadUnfinishedRuns(connection)) {
      record.state = RunState::kFailed;
      record.finish_time = NowMicros();
      record.error_code = ErrorNumber(ErrorKind::kCancelled);
      if (record.error_message.empty()) {
        record.error_message = "The run was interrupted: the process ended before it finished";
      }
      unwritten_[record.sequence] = record;
    }
  });
  if (!unwritten_.empty()) Flush();
}

void History::PutWithNext(const RunRecord& record) {
  tally_.Note(record);
  unwritten_[record.sequence] = record;
}

void History::Put(const RunRecord& record) {
  PutWithNext(record);
  Flush();
  if (std::cmp_greater(unwritten_.size(), limit_)) unwritten_.erase(unwritten_.begin());
}

void History::MarkTaskRemoved(const std::string& task_name) {
  tally_.Forget(task_name);
  unwritten_removals_.push_back(task_name);
  Flush();
}

void History::Flush() {
  try {
    store_.Write([&](Connection& connection) {
      for (const auto& [sequence, record] : unwritten_) catalog::WriteRun(connection, record);
      for (const std::string& name : unwritten_removals_)
        catalog::MarkTaskRemoved(connection, name);
      catalog::PruneRuns(connection, limit_);
    });
    unwritten_.clear();
    unwritten_removals_.clear();
    is_failing_ = false;
  } catch (const Error& error) {
    if (!std::exchange(is_failing_, true)) {
      Log(LogLevel::kWarning,
          Format("Keeping the run history in memory for now. {}", error.what()));
    }
  }
}

std::map<int64_t, RunRecord> History::All(const catalog::RunChoice& choice) const {
  std::map<int64_t, RunRecord> records = unwritten_;
  std::erase_if(records, [&](const auto& entry) { return !choice.Covers(entry.second); });
  store_.Read([&](Connection& connection) {
    for (RunRecord& record : catalog::ReadRuns(connection, choice)) {
      const int64_t sequence = record.sequence;
      records.try_emplace(sequence, std::move(record));
    }
  });
  return records;
}

std::optional<RunRecord> History::Latest(const std::string& task_name,
                                         catalog::RunFilter filter) const {
  std::optional<RunRecord> latest;
  store_.Read([&](Connection& connection) {
    latest = catalog::ReadLatestRun(connection, task_name, filter);
  });
  for (const auto& [sequence, record] : unwritten_) {
    if (record.task_name != task_name || !Passes(record, filter)) continue;
    if (!latest || sequence >= latest->sequence) latest = record;
  }
  return latest;
}

}  // namespace freshet::task
