#pragma once

#include <expected>
#include <memory>
#include <string>
#include <vector>

#include "iceberg/metadata.h"
#include "plan/node.h"

namespace freshet::view {

class Stage;

// The table of an earlier stage, as the Scans of a later one see it.
struct StageSource : plan::Source {
  size_t stage = 0;
};

// A query in normal form, cut above each operator that keeps state. Building from nothing runs the
// same stages as a delta does, with all rows as the change.
struct DeltaPlan {
  // The plan, or else a phrase for what in the query has none. `view` is the view's table, and
  // `first_hidden_id` is the last stage's: see Stage::Shape.
  static std::expected<std::shared_ptr<const DeltaPlan>, std::string> Make(
      const plan::NodePtr& query, const iceberg::TableMetadata& view, int64_t fingerprint_seed,
      int first_hidden_id = 0);

  plan::NodePtr root;  // The whole query, whose Scans of sources the stages share.

  // Each after those that it reads. The last writes the view, and the others its side tables.
  std::vector<std::shared_ptr<const Stage>> stages;

  // The view's partition key reaches every stage, so each side table is partitioned as the view is,
  // by its last columns.
  bool is_partitioned = false;

  plan::ColumnId first_unused_id = 0;
};

}  // namespace freshet::view
