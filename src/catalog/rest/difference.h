#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "catalog/rest/effect.h"
#include "iceberg/metadata.h"

namespace freshet::catalog::rest {

// What a commit changes. A REST catalog is sent this, and writes the next version itself.
struct Difference {
  // A `base` without a schema stands for a table that does not exist.
  Difference(const iceberg::TableMetadata& base, const iceberg::TableMetadata& next);

  bool changes_schema = false, changes_spec = false, changes_order = false;
  std::vector<iceberg::Snapshot> added_snapshots;  // Oldest first.
  std::vector<int64_t> removed_snapshots;
  std::set<std::string> changed_refs;  // Moved, added or removed.
  std::set<std::string> guarded_refs;  // Those that must still be as in `base`.
  iceberg::Properties set_properties;
  std::vector<std::string> removed_properties;
};

// What `latest` shows of the commit from `base` to `next`. It is kPossible for just as long as a
// catalog would accept CommitRequest, so a request that is still on its way is never ruled out.
Effect EffectOn(const iceberg::TableMetadata& latest, const iceberg::TableMetadata& base,
                const iceberg::TableMetadata& next);

std::optional<int64_t> HeadOf(const iceberg::TableMetadata& table, const std::string& ref);
int64_t DefaultOrderId(const iceberg::TableMetadata& table);
bool HaveSameFields(const iceberg::Schema& a, const iceberg::Schema& b);

}  // namespace freshet::catalog::rest
