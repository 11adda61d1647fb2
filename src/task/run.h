#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "base/error.h"
#include "catalog/run_record.h"
#include "task/task.h"

namespace freshet::task {

// One run, from queued to finished: its record, and what its job has said. Thread-safe.
class Run final : public RunContext {
 public:
  // `on_deadline` is called, with no lock held, when the job sets a timeout.
  Run(catalog::RunRecord record, std::function<void()> on_deadline);

  std::stop_token stop() const override { return stop_.get_token(); }
  const std::string& query_id() const override { return record_.query_id; }
  const std::string& task_name() const override { return record_.task_name; }
  void SetProgress(int percent) override;
  void SetExtraMessage(std::string json_object) override;
  void SetWaiting(std::string reason) override;
  void SetTimeout(int64_t seconds) override;
  void MarkSkipped() override;
  void RecordProgress(catalog::Transaction& transaction) override;
  void RecordSuccess(catalog::Transaction& transaction) override;

  // Gives the record to store.
  catalog::RunRecord Start();

  // Notes why the run must stop; the first reason stands. Gives the source to request the stop on,
  // which runs the job's stop callbacks.
  std::stop_source PrepareStop(const std::string& reason);

  // The time of the timeout, unless there is none or the run is already stopping.
  std::optional<int64_t> deadline() const;
  int64_t timeout_seconds() const;

  // Gives the record to store. `error` is what the job threw.
  catalog::RunRecord Finish(const std::optional<Error>& error);

  // What a finished run failed with.
  std::optional<Error> failure() const;

  // The record to show. `waiting_for` stands in if the job itself is not waiting.
  catalog::RunRecord Describe(const std::string& waiting_for) const;

 private:
  mutable std::mutex mutex_;
  catalog::RunRecord record_;  // Its id and task name never change.
  const std::function<void()> on_deadline_;
  std::stop_source stop_;
  std::string stop_reason_;
  std::string waiting_for_;
  int64_t timeout_seconds_ = 0;
  bool is_skipped_ = false;
  bool is_success_committed_ = false;
  std::optional<Error> failure_;
};

}  // namespace freshet::task
