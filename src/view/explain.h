#pragma once

#include <string>
#include <vector>

#include "view/views.h"
#include "work/executor.h"

namespace freshet::view {

// What the refresh would do if it ran now, as lines for people. It writes nothing, and opens a data
// file only where planning does.
std::vector<std::string> ExplainRefresh(catalog::Catalogs& catalogs, const View& view,
                                        const RefreshRequest& request, work::Executor& executor);

}  // namespace freshet::view
