#pragma once

#include <string>

#include "statements/service.h"
#include "view/views.h"

// A view's refreshes, as runs of its task.
namespace freshet::statements {

struct TaskRun;

// Whether the view's properties ask for CASCADE.
bool Cascades(const view::View& view);

// Adds the view's task to the scheduler, or brings its schedule and triggers up to date. `is_new`
// says that the view was made just now, and so has missed nothing.
void PutViewTask(Service& service, const view::View& view, bool is_new = false);

// Queues a refresh, and gives its query id.
std::string SubmitRefresh(Service& service, const view::View& view,
                          const view::RefreshRequest& request);

// Does a refresh in the slot of a task's run, and at that run's snapshots. Gives its query id.
std::string RefreshWithin(Service& service, const view::View& view, view::RefreshRequest request,
                          TaskRun& run);

}  // namespace freshet::statements
