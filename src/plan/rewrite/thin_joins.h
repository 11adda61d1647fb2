#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "plan/node.h"

namespace freshet::plan {

struct RowCounter {
  // At most how many rows a Scan within `root` reads, if metadata tells.
  std::function<std::optional<int64_t>(const Node& root, const Node& scan)> estimate;
  // Runs a query of one row and one BIGINT.
  std::function<int64_t(const NodePtr& query)> run;
};

// Where a filtered table shares a join key with several large ones, DuckDB thins only one of those
// by it, and builds hash tables of all the others' rows. This counts what the filter keeps and, if
// that is little, first thins each of them. The rows stay the same, and leaves keep their
// addresses.
NodePtr ThinJoins(const NodePtr& root, const RowCounter& counter);

}  // namespace freshet::plan
