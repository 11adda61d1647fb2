#pragma once

#include <span>
#include <vector>

#include "table/sink.h"
#include "table/slices.h"

namespace freshet::table {

// The batches in which to look for rows to delete. They are large, as few of their rows are, but a
// spread job gets enough for its workers.
std::vector<scan::Batch> DeletionBatches(std::span<const scan::Input> files,
                                         const work::Executor& executor);

// Writes position deletes for the `row_id`s that `choose` gives, each once, for each of the
// batches. Each delete file has the spec and partition of its data files, which may be of any spec.
std::vector<iceberg::DataFile> WritePositionDeletes(const iceberg::TableMetadata& table,
                                                    std::span<const scan::Input> files,
                                                    const std::vector<scan::Batch>& batches,
                                                    const BatchSelect& choose,
                                                    work::Executor& executor, double share = 0);

// The same in one round with `rows`, which are pieces of `sink`, so that neither waits for the
// other. Gives the data files, then the delete files.
std::vector<iceberg::DataFile> ReplaceStoredRows(const Sink& sink, std::vector<work::Piece> rows,
                                                 std::span<const scan::Input> files,
                                                 const std::vector<scan::Batch>& batches,
                                                 const BatchSelect& choose,
                                                 work::Executor& executor, double share);

// Likewise, for the ids in the column `stored_id` of `chosen`.
std::vector<iceberg::DataFile> ReplaceStoredRows(const Sink& sink, std::vector<work::Piece> rows,
                                                 std::span<const scan::Input> files,
                                                 const Exchange& chosen, work::Executor& executor,
                                                 double share);

// For each of the batches, the ids in the column `stored_id` of `chosen`, as `row_id`.
BatchSelect ChooseStoredIds(const Exchange& chosen, const std::vector<scan::Batch>& batches,
                            work::Executor& executor);

// Writes position deletes for those rows of `files`.
std::vector<iceberg::DataFile> DeleteStoredRows(const iceberg::TableMetadata& table,
                                                std::span<const scan::Input> files,
                                                const Exchange& chosen, work::Executor& executor,
                                                double share);

}  // namespace freshet::table
