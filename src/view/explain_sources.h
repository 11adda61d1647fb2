#pragma once

#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "view/compiled_view.h"

namespace freshet::view {

struct SourceHistory {
  std::vector<std::string> lines;
  std::set<std::string> changed;  // The sources whose rows may differ from those at some position.
};

// How each source has moved since each of the view's positions, going by metadata alone.
SourceHistory ExplainSources(const CompiledView& view, const Positions& before,
                             const std::stop_token& stop);

}  // namespace freshet::view
