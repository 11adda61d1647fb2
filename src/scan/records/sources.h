#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/query.h"
#include "engine/row_source.h"
#include "scan/records/files.h"

// How a query reads the records of files.h. Each call adds a source to it, and gives SQL.
namespace freshet::scan::records {

inline constexpr std::string_view kDescriptionPrefix = "records ";

using Paths = std::span<const std::string>;
using Names = std::span<const std::string>;

// A SELECT of all records' first columns, under these names.
std::string SelectRecords(engine::Query& query, Paths paths, Names columns);

// A SELECT of the totals of some tallies: see tally_table.h. It has a row for each fingerprint in
// the range whose `changes` do not cancel: the least `row_id` among those, the `stored_id` of its
// `stored` tally or else -1, `hi`, `lo`, and each counter's sum over both. The query throws
// kOverflow.
std::string SelectTotals(engine::Query& query, Paths changes, Paths stored, const KeyRange& range,
                         Names counters);

// A condition that the term is among the records' keys, which are hashes. It holds for about one in
// a hundred others too.
std::string MayBeKey(engine::Query& query, Paths paths, const std::string& term);

// A SELECT of those `rows` whose `row_id` is the key of a record in the range, and beside each the
// record's columns from `first_column` on, under these names. No two records have the same key.
std::string JoinByRowId(engine::Query& query, const std::string& rows, Paths paths,
                        const KeyRange& range, size_t first_column, Names columns);

// What each row id in such a range takes at most.
int64_t BytesPerJoinedRow(size_t columns);

// For open_source.h.
std::unique_ptr<engine::RowSource> OpenRecords(const std::string& description,
                                               int64_t memory_bytes);
std::vector<std::string> PathsOfRecords(const std::string& description);

}  // namespace freshet::scan::records
