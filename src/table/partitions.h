#pragma once

#include <map>
#include <set>
#include <stop_token>
#include <vector>

#include "iceberg/column_range.h"
#include "iceberg/metadata.h"
#include "scan/batch.h"

// The partitions of a table that Freshet writes, which has one spec all its life.
namespace freshet::table {

using PartitionSet = std::set<Row>;

struct PartitionFiles {
  std::vector<scan::Input> data;
  iceberg::DeleteFiles deletes;
};
using PartitionedFiles = std::map<Row, PartitionFiles>;

// The live files of the wanted partitions, or of all for null.
PartitionedFiles ListPartitions(const iceberg::TableMetadata& table, const PartitionSet* wanted,
                                const std::stop_token& stop);

// The values that the source column of partition field `index` can have in these partitions.
iceberg::ColumnRange SourceRangeOf(const iceberg::TableMetadata& table, size_t index,
                                   const PartitionSet& partitions);

}  // namespace freshet::table
