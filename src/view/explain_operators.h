#pragma once

#include <set>
#include <string>
#include <vector>

#include "view/delta/delta_plan.h"

namespace freshet::view {

// The plan as an indented tree, with the rule for each operator. `changed` names the sources whose
// rows may differ, and `has_time_passed` says whether the clock counts as a change.
std::vector<std::string> ExplainOperators(const DeltaPlan& plan,
                                          const std::set<std::string>& changed,
                                          bool has_time_passed);

}  // namespace freshet::view
