#pragma once

#include <string>

#include "table/keyed_merge.h"

// The SQL that gives a keyed merge's new state.
namespace freshet::table {

bool CanGoStale(const MergeSpec& spec);

// A term that fails the query, for a key whose row count would fall below zero.
std::string FailMissingRow();

// Narrows stored rows, as scan::Reader gives them, to `hi`, `lo`, `stored_id` and their state.
std::string SelectStoredState(const MergeSpec& spec, const std::string& rows);

// The net change of each key of the summaries. Keys whose changes cancel, as after a compaction,
// drop out. Those of `one_batch` have each key once already. REQUIRES: then there are no unions.
std::string SelectNet(const MergeSpec& spec, const std::string& summaries, bool one_batch);

// Combines such a change with the `stored` state of the same keys. A result row has `hi`, `lo` and
// the new state; `row_id` if a row is to be written; and `stored_id` if one is to be deleted. Where
// keys can go stale it also has `stale_id`, which for a stale key is its `row_id`. In place of any
// unions it has `kept_id`, which is the `stored_id` if the stored ones are part of the new.
// `hold_stored` says that there are fewer stored rows than keys.
std::string SelectMerged(const MergeSpec& spec, const std::string& net, const std::string& stored,
                         bool hold_stored);

// Such rows, with the state of the stale keys taken from a Recomputation's.
std::string SelectRecomputed(const MergeSpec& spec, const std::string& merged,
                             const std::string& recomputed);

// Those of such rows that are to be written, with their key columns from `summaries`, and the
// unions of their `parts`. For a stale key only the parts that are `is_recomputed` count.
std::string SelectUnited(const MergeSpec& spec, const std::string& merged,
                         const std::string& summaries, const std::string& parts);

}  // namespace freshet::table
