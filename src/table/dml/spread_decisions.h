#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "table/dml/decisions.h"
#include "table/dml/spool.h"
#include "table/exchange.h"
#include "table/write/removal.h"

namespace freshet::table {

// The files of the target that lose rows. Their list numbers row ids anew.
struct TouchedFiles {
  std::vector<scan::Input> inputs;
  std::vector<int64_t> origins;  // Of each, its index among the decisions' files. They ascend.
};

// The spooled decisions of a job that is spread, of which no unit reads more than its share. All
// arguments must outlive the results.
class SpreadDecisions {
 public:
  // Exchanges the row ids and actions by row id.
  SpreadDecisions(const Decisions& decisions, const Spool& spool, work::Executor& executor);

  // What `select` makes of parts of the columns `row_id` and `action`. The decisions about one row
  // are in one part. Those about no row are left out unless `with_new_rows`.
  std::vector<Row> Survey(const std::function<std::string(const std::string&)>& select,
                          bool with_new_rows) const;

  // The rows with decisions that meet the condition, a term over `action`.
  RowChooser Chooser(const TouchedFiles& touched, const std::string& condition) const;

  // The decisions that meet the condition, and with `has_repeats` only one for each row. After
  // their own columns come those in `kept`, with that row's stored value of each field.
  plan::NodePtr NewRows(const iceberg::TableMetadata& table, const TouchedFiles& touched,
                        const plan::ExprPtr& condition, bool has_repeats,
                        const std::map<int, plan::Column>& kept, plan::ColumnId& next_id) const;

 private:
  const Decisions& decisions_;
  const Spool& spool_;
  work::Executor& executor_;
  Exchange by_id_;
};

// Items of a SELECT, each after a comma, that give the fields of a stored row as these columns.
std::string KeptItems(const std::map<int, plan::Column>& kept);
std::vector<iceberg::Field> KeptFields(const iceberg::TableMetadata& table,
                                       const std::map<int, plan::Column>& kept);

}  // namespace freshet::table
