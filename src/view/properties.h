#pragma once

#include <cstdint>
#include <string>

#include "base/settings.h"
#include "table/retention.h"
#include "view/definition.h"

namespace freshet::view {

enum class RefreshMode { kAuto, kIncremental, kPct, kFull };

// "AUTO", "INCREMENTAL", "PCT" or "FULL".
const char* RefreshModeName(RefreshMode mode);

// What a view's properties mean.
struct Options {
  RefreshMode mode = RefreshMode::kAuto;
  int64_t partitions_per_commit = 0;  // 0 for no limit.
  table::Retention retention;
  Settings settings;  // With the `session.*` properties applied.
};

// Throws kInvalid for an unknown name or a bad value, and kUnsupported for a StarRocks property
// that would change results but is not implemented.
Options ReadOptions(const Properties& properties, Settings base = {});

}  // namespace freshet::view
