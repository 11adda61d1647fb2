#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "engine/query.h"
#include "iceberg/metadata.h"
#include "scan/batch.h"
#include "scan/file_rows.h"

namespace freshet::scan {

// Conditions over a batch's rows, given their `row_id` and their `file_index` into its inputs.
struct Liveness {
  std::string before;  // The row was live before the change.
  std::string after;
  // Over `file_row_number` alone, so that DuckDB skips what fails it. In a file that is there both
  // before and after, it holds for each row that changes. Empty if such files have few rows.
  std::string may_change;
};

// Adds the setup that marks the deleted rows in row masks. `masks` counts those that are in use.
Liveness ApplyDeletes(engine::Query& query, int& masks, const iceberg::TableMetadata& table,
                      const Batch& batch);

// The `file_path` and `pos` of the batch's deleted rows: each once, in the order of their ids.
engine::Query ListDeletedPositions(const iceberg::TableMetadata& table, const Batch& batch);

// How many rows of each file are deleted, found on this thread. Nothing if that would take a query,
// or more memory than may be used without a lease.
std::optional<std::vector<int64_t>> CountDeletedRows(const iceberg::TableMetadata& table,
                                                     std::span<const Input> inputs,
                                                     const std::stop_token& stop);

// The rows of some of the batch's files, deleted or not: as ReadFileRows gives them, and `row_id`.
std::string ReadBatchRows(engine::Query& query, const iceberg::TableMetadata& table,
                          std::span<const iceberg::Field> fields, const Batch& batch,
                          std::span<const NumberedFile> files);

// The `file_path` and `pos` of position delete files, and `file_index` into `deletes`.
std::string ReadPositions(engine::Query& query, const iceberg::TableMetadata& table,
                          const iceberg::DeleteFiles& deletes);

}  // namespace freshet::scan
