#pragma once

#include <string>

#include "table/keyed_merge.h"

// The SQL of a keyed merge's second step.
namespace freshet::table {

// Narrows stored rows, as scan::Reader gives them, to `hi`, `lo`, `stored_id` and their counters.
std::string SelectStoredState(const MergeSpec& spec, const std::string& rows);

// Combines `summaries` with the `stored` state of the same keys. A result row has `hi`, `lo` and
// the new counters; `row_id` if a row is to be written; and `stored_id` if one is to be deleted.
// `hold_stored` says that there are fewer stored rows than summaries.
std::string SelectMerged(const MergeSpec& spec, const std::string& summaries,
                         const std::string& stored, bool hold_stored);

}  // namespace freshet::table
