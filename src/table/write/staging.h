#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "iceberg/metadata.h"
#include "plan/environment.h"
#include "plan/node.h"
#include "table/dictionary/dictionary.h"
#include "table/write/change.h"
#include "work/executor.h"

// The first half of every write: rows are made to fit the table's Rules, and written to its folder.
namespace freshet::table {

// Rows on their way into a table. Every expression is over the columns of `root`.
struct Feed {
  // Any tree that scan::PlanSnapshotQuery can run. Rows take effect in the order of its ORDER BY,
  // then in that of `line` or, without one, of the input.
  plan::NodePtr root;
  plan::ColumnId next_column_id = 0;  // This id and all above it are unused.

  // By field id, a value of any type that converts to the column's. Text and JSON also convert to
  // nested types. A field may have several, of which at most one is not NULL in any row. A field
  // with none gets its default.
  std::multimap<int, plan::ExprPtr> values;
  // The same for values that were read from this column in UTC, and need no conversion.
  std::multimap<int, plan::ExprPtr> stored_values;

  // By field id, text that could not be converted on the way to the field's value, or else NULL.
  std::map<int, plan::ExprPtr> lost;

  // The rest may be null.
  plan::ExprPtr is_delete;  // BOOLEAN, for a keyed table. Of such a row only the key is checked.
  plan::ExprPtr line;       // BIGINT: where the row is in its input. Ascends, and is never NULL.
  plan::ExprPtr sequence;   // BIGINT: orders the rows in place of `line`, if that has ties.
  plan::ExprPtr raw_line;   // VARCHAR, shown with a bad row.
  plan::ExprPtr defect;     // VARCHAR: why the row is bad, or NULL if it is not.
};

// A feed in which column i of the query is the value of `field_ids[i]`.
Feed FeedOf(plan::NodePtr root, plan::ColumnId next_column_id, const std::vector<int>& field_ids);

struct StagingOptions {
  plan::Environment environment;  // For defaults, and the zone of the rows' zoned timestamps.

  // A value that cannot be converted makes its row bad. Otherwise it becomes NULL, and is counted.
  bool strict = true;
  // The first bad row throws kInvalid with its cause. Otherwise bad rows are counted and left out.
  bool stops_at_bad_row = true;
  std::string complaint;          // Goes before that cause.
  std::string line_noun = "Row";  // What messages call Feed::line. Empty to leave it out.

  // Conditions from BindOverTable, on the converted row. Either may be null.
  plan::ExprPtr where;     // Other rows are unselected.
  plan::ExprPtr admitted;  // Other rows are bad, as are those that fit none of the partitions.

  // For a keyed table: stored rows keep the fields that the feed lacks. All keys must be given.
  bool partial_update = false;
  std::string merge_condition;  // A column's name, or empty. Only for a keyed table.
  int64_t sequence_offset = 0;  // Added to each line, to put this feed after an earlier one.
  std::string codec;            // Empty for the table's own.

  // The rows have their ids, and keys that are in no other row, so they need no merge and give an
  // Append. REQUIRES: the caller holds the table's commit lock until that is committed.
  bool has_new_keys = false;
  Dictionaries dictionaries;
};

struct RowCounts {
  int64_t staged = 0, bad = 0, unselected = 0;
  int64_t nulled_values = 0;  // Could not be converted, and became NULL in rows that are not bad.

  // The first few of each, by line: "Line 7, column `n`: 'abc' is not a valid INT. The row: ...".
  std::vector<std::string> bad_rows, nulled;

  // Whether more than that share of the rows, unselected ones aside, is bad.
  bool Exceeds(double max_filter_ratio) const;
};

struct Staged {
  Change change;  // An Append or an Upsert, which the caller must commit or Discard.
  RowCounts counts;
};

// Reads the feed once, unless it runs out of memory, is spread or has keys to encode first. `table`
// need not have been written yet. A feed or options that do not suit the table throw kInvalid
// before anything is read. After any error no file is left.
Staged Stage(const iceberg::TableMetadata& table, const Feed& feed, const StagingOptions& options,
             work::Executor& executor);

// What an Upsert's files are written and read as: no partitions, and no field is required.
iceberg::TableMetadata StagingLayout(const iceberg::TableMetadata& table);

}  // namespace freshet::table
