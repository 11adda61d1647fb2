#pragma once

#include <functional>
#include <string>
#include <vector>

#include "iceberg/metadata.h"
#include "sql/statement.h"
#include "view/definition.h"

// A view's partitions as users write and read them. A partition is its Iceberg partition tuple.
namespace freshet::view {

// Throws kUnsupported for anything but a column, or date_trunc or str2date of one.
PartitionItem ReadPartitionItem(const sql::PartitionItem& item);

// Throws kInvalid if an item does not fit the view's columns.
iceberg::PartitionSpec MakePartitionSpec(const std::vector<PartitionItem>& items,
                                         const iceberg::Schema& schema);

// Such as "p20260504_01".
std::string PartitionName(const iceberg::TableMetadata& view, const Row& partition);

// The least value that each partition column has in a partition.
Row PartitionStart(const iceberg::TableMetadata& view, const Row& partition);

// Which partitions a PARTITION clause means. Throws kInvalid if it does not fit the view.
using PartitionFilter = std::function<bool(const Row&)>;
PartitionFilter ReadPartitionChoice(const sql::PartitionChoice& choice,
                                    const std::vector<PartitionItem>& items,
                                    const iceberg::TableMetadata& view);

}  // namespace freshet::view
