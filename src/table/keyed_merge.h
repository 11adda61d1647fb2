#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "iceberg/data_file.h"
#include "scan/reader.h"
#include "table/sink.h"
#include "work/executor.h"

// Applies a change to a table whose rows are found by fingerprint: it writes position deletes for
// the stored rows that the change touches, and appends their replacements.
//
// However wide the key is, only narrow rows are ever grouped, joined or spilled:
//
//   1. summarize   each batch of the change  ->  fingerprint, one row id, counters
//   2. merge       each range of fingerprints, with the stored counters  ->  new counters, old row
//   3. write       each batch again, fetching the wide columns of the rows that step 2 kept
//   4. delete      the old rows
//
// Steps 1 and 3 split by input files and rows, so a hot key is no harder than any other. Step 2
// splits by fingerprint, and reads only its own range of step 1's sorted files.
namespace freshet::table {

// A quantity that adds up over the rows of a key. It is an exact number, or for VARBINARY an
// exact sum of doubles (see engine/exact_sum.h).
struct Counter {
  Type change_type;       // Of changes to it. One that does not fit is a kOverflow.
  iceberg::Field stored;  // Where a stored row keeps it. NULL there counts as zero.
};

// The counter's column in the SQL below: "n0". Counter 0 is the number of rows.
std::string CounterName(size_t index);

enum class MergeShape {
  kGroups,     // One stored row for each key whose row count is positive.
  kSingleRow,  // One key, whose row stays even when its count is zero.
  kCopies,     // As many stored rows as the count says, which is the only counter and not stored.
};

struct MergeSpec {
  MergeShape shape = MergeShape::kGroups;
  iceberg::Field fingerprint_hi, fingerprint_lo;
  std::vector<Counter> counters;

  // One row for each key of the batch: `hi`, `lo`, the `row_id` of any row with that key, and the
  // change to each counter.
  std::function<std::string(scan::Reader&, const scan::Batch&)> summarize;

  // The table's rows, as Sink::WriteRows takes them. `merged` is a SELECT with the same columns
  // as a summary, but with the counters' new values. For kCopies, each is wanted `n0` times.
  std::function<std::string(scan::Reader&, const scan::Batch&, const std::string& merged)> build;
};

// `stored` must hold every file that may have one of the change's keys, as ListPartitions gives
// them. Returns the data files and
// delete files to add. Fails if the change removes a row that is not there.
std::vector<iceberg::DataFile> KeyedMerge(const MergeSpec& spec,
                                          std::span<const scan::Input> change,
                                          std::vector<scan::Input> stored, const Sink& sink,
                                          work::Executor& executor, double share);

}  // namespace freshet::table
