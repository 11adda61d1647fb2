#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "iceberg/metadata.h"
#include "iceberg/scan.h"

namespace freshet::scan {

// Neighbouring rows of a position delete file that name one data file.
struct PositionRun {
  int64_t file_index = 0;  // Of the delete file.
  std::string data_path;
  std::vector<int64_t> positions;
};

// Reads position delete files here and now, which for a few rows is several times as fast as a
// query. Nothing if they hold many, or if any is not plain Parquet in the specification's layout:
// a query then reads them, and says what is wrong.
std::optional<std::vector<PositionRun>> ReadFewPositions(const iceberg::TableMetadata& table,
                                                         const iceberg::DeleteFiles& files);

}  // namespace freshet::scan
