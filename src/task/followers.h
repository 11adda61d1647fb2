#pragma once

#include "task/history.h"
#include "task/roster.h"
#include "task/task.h"

namespace freshet::task {

// Whether all the tasks that `follower` runs AFTER have succeeded since it last started. The
// history alone says so, so a crash between two tasks loses no run. The run that has
// `just_succeeded`, which may be blank, counts whatever the clock has done.
// Throws if the history cannot be read.
bool IsDueToFollow(const Task& follower, const catalog::RunRecord& just_succeeded,
                   const History& history, const Roster& roster);

}  // namespace freshet::task
