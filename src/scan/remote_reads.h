#pragma once

#include <span>
#include <string>

#include "iceberg/data_file.h"
#include "iceberg/metadata.h"
#include "scan/parquet_footer.h"
#include "storage/input_file.h"
#include "storage/read_plan.h"

// Telling storage what a scan will read, so that it need not wait for one request after another.
namespace freshet::scan {

// For storage::FetchFooters.
storage::ExpectedFile Expected(const iceberg::TableMetadata& table, const iceberg::DataFile& file);

// Adds the `wanted` columns of those row groups that have rows from `begin` up to `end`. Does
// nothing for a local file. Throws as ReadRowGroupSizes does.
void PlanParquetReads(const std::string& location, std::span<const StoredColumn> columns,
                      std::span<const size_t> wanted, int64_t begin, int64_t end,
                      storage::ReadPlan& plan);

}  // namespace freshet::scan
