#pragma once

#include <span>
#include <vector>

#include "table/write/change.h"
#include "work/executor.h"

// Whether a change that was worked out earlier still holds on a table's current snapshot. Each
// check throws kConflict, with the cause, if it does not.
namespace freshet::table {

// That rows which suited the version `staged` suit `table`.
void CheckSameRules(const iceberg::TableMetadata& staged, const iceberg::TableMetadata& table);

// That no row of the removal has moved or gone. Gives it with the deletes that its files now have.
Removal Rebase(const iceberg::TableMetadata& table, Removal removal, work::Executor& executor);

void CheckUnchanged(const iceberg::TableMetadata& table, const Rewrite& rewrite,
                    const std::stop_token& stop);

// Whether a native table's present rows are those of the earlier snapshot, moved to other files.
bool IsOnlyCompactedSince(const iceberg::TableMetadata& table, std::optional<int64_t> snapshot_id);

// That only plain appends and compactions have added data files since the snapshot.
void CheckNoRivalRows(const iceberg::TableMetadata& table, std::optional<int64_t> since);

// That no row added since the version `before` has the key of a row in `files`.
void CheckNoRivalKeys(const iceberg::TableMetadata& before, const iceberg::TableMetadata& table,
                      std::span<const iceberg::DataFile> files, work::Executor& executor);

}  // namespace freshet::table
