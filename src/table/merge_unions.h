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
  Exchange merged;                     // What step 2 gave.
  Exchange summaries;                  // Of the change.
  std::optional<Exchange> recomputed;  // Summaries of all rows of the stale keys.
  std::span<const scan::Input> stored;
  std::optional<Row> partition;  // Of all rows, if that is known.
};

// How summaries are kept, with unions or without, for so many slices.
ExchangeLayout SummaryLayout(const MergeSpec& spec, int64_t slices);

// How many slices so many bytes of unions take.
int64_t CountUnionSlices(int64_t bytes, const work::Executor& executor);

// Writes the rows that `merged` calls for.
work::Outcome WriteUnited(const MergeSpec& spec, UnionInputs inputs, const Sink& sink,
                          work::Executor& executor, double share);

}  // namespace freshet::table
