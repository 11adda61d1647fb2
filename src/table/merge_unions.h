#pragma once

#include <optional>
#include <span>

#include "table/keyed_merge.h"

// The third step of a keyed merge that has unions. One may take megabytes, so they stay out of the
// narrow rows, and meet only here, slice by slice, on their way to the table:
//
//   new = stored + inserted    for a key that keeps some of its old rows
//   new = inserted             for one that keeps none
//   new = recomputed           for a stale one
//
// Stored unions are read only from the files that hold such a key.
namespace freshet::table {

struct UnionInputs {
  const Exchange& merged;      // What step 2 gave.
  const Exchange& summaries;   // Of the change.
  const Exchange& recomputed;  // Summaries of all rows of the stale keys. May be empty().
  std::span<const scan::Input> stored;
  std::optional<Row> partition;  // Of all rows, if that is known.
};

// Where summaries with unions are written.
work::TableOutput SummaryOutput(const MergeSpec& spec, const std::string& folder);

// How many slices so many bytes of unions take.
int64_t CountUnionSlices(int64_t bytes, const work::Executor& executor);

// Writes the rows that `merged` calls for.
work::Outcome WriteUnited(const MergeSpec& spec, const UnionInputs& inputs, const Sink& sink,
                          work::Executor& executor, double share);

}  // namespace freshet::table
