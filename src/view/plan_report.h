#pragma once

#include <string>

#include "view/planner.h"
#include "view/report.h"

namespace freshet::view {

// What people call the partition, which is the view itself if that has a single position.
std::string NameOf(const CompiledView& view, const PartitionPlan& work);

// Fills in what a refresh is about to do, and why.
void DescribePlan(const CompiledView& view, const RefreshPlan& plan, Report& report);

}  // namespace freshet::view
