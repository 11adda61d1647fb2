#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "plan/node.h"
#include "table/slices.h"

namespace freshet::view {

// Weighted rows in files: those of a table, or temporary ones that go with the feed's last copy.
// They can be read in batches, any number of times, and a row has the same id each time.
struct Feed {
  std::span<const scan::Input> inputs() const;
  bool empty() const { return inputs().empty(); }
  int64_t Rows() const;  // At most so many.

  std::vector<plan::Column> columns;
  std::shared_ptr<const std::vector<scan::Input>> files;

  // Gives `columns`, each named by plan::ColumnName, then `row_id` and `weight`. Where the batch
  // OnlyAdds, every weight is 1. A batch may have no inputs.
  table::BatchSelect read;

  bool retracts = false;  // A weight may be negative.
  bool is_net = false;    // No two rows are equal and of opposite sign.
};

// Temporary files that units write, to be read as a Feed.
class Spool {
 public:
  Spool(const work::Executor& executor, std::vector<plan::Column> columns);

  // `rows` gives the columns, each named by plan::ColumnName, and `weight`. May be called on any
  // thread.
  work::Unit Write(engine::Query rows) const;

  // Takes what such units wrote. The feed is empty() exactly if it has no rows, and its `retracts`
  // is exact.
  Feed Finish(const work::Outcome& outcome) const;

 private:
  std::shared_ptr<const work::TempFolder> folder_;
  std::vector<plan::Column> columns_;
};

// Runs a tree for table::Spread, and keeps these columns of its rows, each with its `weight`.
Feed SpoolTree(const plan::NodePtr& tree, const plan::ExprPtr& weight,
               std::span<const plan::Column> columns, work::Executor& executor);

}  // namespace freshet::view
