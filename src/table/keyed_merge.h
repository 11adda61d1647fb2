#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "iceberg/data_file.h"
#include "scan/reader.h"
#include "table/sink.h"
#include "table/slices.h"
#include "work/executor.h"

// Applies a change to a table whose rows are found by fingerprint: it writes position deletes for
// the stored rows that the change touches, and appends their replacements.
//
// However wide the key is, only narrow rows are ever grouped, joined or spilled:
//
//   1. summarize   each batch of the change  ->  fingerprint, one row id, changes to the state
//   2. merge       each range of fingerprints, with the stored state  ->  new state, old row
//      recompute   the state of the stale keys: those for which the change does not settle it
//   3. write       each batch again, fetching the wide columns of the rows that step 2 kept
//      delete      the old rows, in the same round
//
// Steps 1 and 3 split by input files and rows, so a hot key is no harder than any other. Step 2
// splits by fingerprint, and reads only its own range of step 1's sorted files. For a small change
// the first two steps are one unit. With unions, step 3 is that of merge_unions.h.
//
// A large change whose state is only BIGINT counters goes the faster way of tally_merge.h.
//
// On a cluster the steps are the same, with rounds of regroup.h between them where files are many.
namespace freshet::table {

// A quantity that adds up over the rows of a key. It is an exact number, or for VARBINARY an
// exact sum of doubles (see engine/exact_sum.h).
struct Counter {
  Type change_type;       // Of changes to it. One that does not fit is a kOverflow.
  iceberg::Field stored;  // Where a stored row keeps it. NULL there counts as zero.
};

// The counter's column in the SQL below: "n0". Counter 0 is the number of rows.
std::string CounterName(size_t index);

// The least or the greatest of a key's values. It makes the key stale if a retracted value equals
// it, no inserted one is as good, and some of the old values remain.
struct Extreme {
  bool is_greatest = false;
  size_t count = 0;       // The index of the counter of those values, which are never NULL.
  iceberg::Field stored;  // All SQL below has the values in this field's type.
};

// The extreme's column: "e0". A summary has three in its place: "e0_in" and "e0_out", the extremes
// of the inserted and of the retracted values, and "e0_arrivals", the number of inserted ones.
std::string ExtremeName(size_t index);

// A bitmap or sketch of a key's values. It makes the key stale if some of the old rows remain, and
// a retracted value is not covered by the inserted ones.
struct Union {
  // Otherwise a value counts once however often it comes, and so can be covered.
  bool CountsCopies() const { return type == kPercentile; }

  Type type;
  iceberg::Field stored;
};

// The union's column: "u0". A summary has "u0_in" and "u0_out" in its place: the unions of the
// inserted and of the retracted values.
std::string UnionName(size_t index);

// The column of a value that cannot be merged, so that any change to a key makes it stale: "r0".
std::string RecomputedName(size_t index);

// The state of the stale keys, worked out from all their rows.
struct Recomputation {
  int64_t rows = 0;  // At most so many are read.
  // Readies a SELECT for about so many slices. It has one row for each such key of a slice: `hi`,
  // `lo`, the extremes and the recomputed values.
  using Select = std::function<std::string(scan::Reader&, const Slice&)>;
  std::function<Select(int64_t slices)> prepare;

  // For unions: the files of those rows, and the summary of a batch of them.
  std::span<const scan::Input> inputs;
  BatchSelect summarize;
};

// Gives a SELECT of the `row_id`s in a batch of the change that stand for stale keys, one for each.
// The batches are those of Executor::Batches, or parts of them.
using StaleRows = BatchSelect;

// Turns a SELECT of a batch's rows into a FROM clause of those that stand for a row to be written,
// each with `hi`, `lo` and the new counters, extremes and recomputed values. For kSingleRow it has
// only these, and ignores the SELECT.
using WithState = std::function<std::string(const std::string& rows)>;

enum class MergeShape {
  kGroups,     // One stored row for each key whose row count is positive.
  kSingleRow,  // One key, whose row stays even when its count is zero.
  kCopies,     // As many stored rows as the count says, which is the only counter and not stored.
};

struct MergeSpec {
  MergeShape shape = MergeShape::kGroups;
  iceberg::Field fingerprint_hi, fingerprint_lo;
  std::vector<Counter> counters;

  // With any of these, the change must have no two rows that are equal and of opposite sign.
  std::vector<Extreme> extremes;
  std::vector<Union> unions;
  size_t recomputed_values = 0;

  bool retracts = true;  // If not, step 2 reads no union.

  // One row for each key of the batch: `hi`, `lo`, the `row_id` of any row with that key, and the
  // change to each counter, extreme and union. With recomputed values also `touched`, which is
  // false if the batch has no rows. With unions also `arrivals`, the number of inserted rows, and
  // the `key_columns`.
  std::function<std::string(scan::Reader&, const scan::Batch&)> summarize;

  // Optional, and used only if all counters change by BIGINTs. One row for each row of the batch:
  // `hi`, `lo`, `row_id`, and what it adds to each counter, where NULL is nothing.
  BatchSelect tally;

  // Called at most once, and only if a key is stale.
  std::function<Recomputation(const StaleRows&)> recompute;

  // The table's rows that come from the batch, as Sink::WriteRows takes them. For kCopies, each is
  // wanted `n0` times.
  std::function<std::string(scan::Reader&, const scan::Batch&, const WithState&)> build;

  // With unions, in place of `build`. `merged` is a SELECT of `hi`, `lo`, the whole new state and
  // the `key_columns`.
  std::function<std::string(const std::string& merged)> finish;
  std::vector<work::Term> key_columns;  // Their names and spooled types.
};

// `stored` must hold every file that may have one of the change's keys, as ListPartitions gives
// them. Returns the data files and delete files to add. Fails if the change removes a row that is
// not there.
std::vector<iceberg::DataFile> KeyedMerge(const MergeSpec& spec,
                                          std::span<const scan::Input> change,
                                          std::vector<scan::Input> stored, const Sink& sink,
                                          work::Executor& executor, double share);

}  // namespace freshet::table
