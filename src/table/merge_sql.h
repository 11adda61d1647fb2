#pragma once

#include <string>

#include "table/keyed_merge.h"

// The SQL of a keyed merge's second step.
namespace freshet::table {

bool CanGoStale(const MergeSpec& spec);

// Narrows stored rows, as scan::Reader gives them, to `hi`, `lo`, `stored_id` and their state.
std::string SelectStoredState(const MergeSpec& spec, const std::string& rows);

// Combines `summaries` with the `stored` state of the same keys. A result row has `hi`, `lo` and
// the new state; `row_id` if a row is to be written; and `stored_id` if one is to be deleted. Where
// keys can go stale it also has `stale_id`, which for a stale key is its `row_id`.
// `hold_stored` says that there are fewer stored rows than summaries.
std::string SelectMerged(const MergeSpec& spec, const std::string& summaries,
                         const std::string& stored, bool hold_stored);

// Such rows, with the state of the stale keys taken from a Recomputation's.
std::string SelectRecomputed(const MergeSpec& spec, const std::string& merged,
                             const std::string& recomputed);

}  // namespace freshet::table
