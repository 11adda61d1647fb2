#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <variant>
#include <vector>

#include "table/exchange.h"
#include "table/spread/leaves.h"

// Rows that many units can produce side by side, without another exchange.
namespace freshet::table {

// What one unit reads of a strand's leaves: everything, some files, or some keys.
using StrandPart = std::variant<std::monostate, scan::Batch, Slice>;

// A tree whose rows are the sum of its rows over each part. A leaf of the grain kWhole is read
// whole for every part.
struct Strand {
  plan::NodePtr tree;
  std::shared_ptr<const std::vector<StrandPart>> parts;  // At least one.
  RowsSize size;                                         // A guess, mostly too high.

  bool IsByKeys() const { return std::holds_alternative<Slice>(parts->front()); }
};

// The rows of all its strands, of which there is at least one. They have the same columns.
struct Flow {
  std::vector<Strand> strands;
  // If there are any, rows that agree in these columns are in one part, however it is halved.
  std::set<plan::ColumnId> key;

  const std::vector<plan::Column>& columns() const { return strands.front().tree->columns; }
  int64_t CountParts() const;
  bool IsSingle() const { return CountParts() == 1; }
  RowsSize Size() const;
  bool IsRepeatable() const;
};

// Rows in temporary files, each with a `hi`.
struct StoredRows {
  Exchange files;
  std::vector<plan::Column> columns;

  RowsSize Size() const { return {files.Rows(), files.Bytes()}; }
  // A leaf of which each unit reads the slice that is its part.
  plan::NodePtr SlicedScan() const;
};

// For a Scan of a FileSource.
Flow FlowOfScan(const plan::NodePtr& scan, const work::Executor& executor);
// For a tree whose leaves are all read whole.
Flow SingleFlow(plan::NodePtr tree, RowsSize size);
// For a tree over SlicedScans.
Flow SlicedFlow(plan::NodePtr tree, int64_t slices, RowsSize size);

// The strand's rows as a tree whose leaves are all read whole. REQUIRES: it has one part, or is not
// by keys.
plan::NodePtr AsWhole(const Strand& strand);

// `change` must give the same rows for the parts one by one as for all together, or else a later
// step must make up for that.
Flow MapFlow(Flow flow, const std::function<plan::NodePtr(const plan::NodePtr&)>& change);

// The flow with these columns in place of its own, by position.
Flow Renamed(Flow flow, const std::vector<plan::Column>& columns);

// A sample of the parts: evenly spaced ones, and some of each strand.
Flow SomeParts(Flow flow);

// `places` is a share of all BIGINTs. The shares ascend with the strands and their parts.
using UnitOfPart = std::function<work::Unit(engine::Query rows, const Slice& places)>;

// What to add to the numbers of a unit's rows, so that they ascend from one unit to the next.
int64_t FirstPlace(const Slice& places);

std::vector<work::Piece> PiecesOfFlow(const Flow& flow, const work::Executor& executor,
                                      const UnitOfPart& unit, std::optional<int> bad_record_notes);

}  // namespace freshet::table
