#pragma once

#include <memory>
#include <string_view>

#include "statements/run_snapshots.h"
#include "task/definition.h"
#include "task/task.h"

namespace freshet::statements {

class Service;

// A task's property with this prefix sets a variable for its runs.
inline constexpr std::string_view kSettingPrefix = "session.";

// What the statements of one run of a user's task share, besides their session.
struct TaskRun {
  task::RunContext& context;
  RunSnapshots snapshots;
};

// Runs the task's body, as it is when the run starts, and stops at the first failure.
std::shared_ptr<task::Job> MakeTaskJob(Service& service, const task::Definition& definition);

}  // namespace freshet::statements
