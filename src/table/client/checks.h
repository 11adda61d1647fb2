#pragma once

#include "catalog/catalog.h"
#include "work/executor.h"

// Another engine writes its own files, and hands over the next version of a native table. These
// decide whether that is a version which Freshet could have made. Each throws kInvalid if it is
// not.
namespace freshet::table {

// What a new definition asks of rows that are not in the table's present snapshot.
struct Demands {
  bool bars_staged_rows = false;  // See Revision.
  std::string required_field;     // One that earlier rows may lack, or empty.
};

// The schema, partitions and properties. Brings the properties that hold the rules up to them.
Demands AdoptDefinition(const catalog::Table& base, iceberg::TableMetadata& next);

// The new snapshots: that their files are in the table's folder, and that they do what their labels
// say. Makes those files durable, and marks the snapshots with iceberg::kClientKey.
void AdoptSnapshots(const iceberg::TableMetadata& base, iceberg::TableMetadata& next,
                    work::Executor& executor);

// The rows that the branch main gains: that they can be read, meet the rules, and repeat no key.
void CheckRows(const iceberg::TableMetadata& base, const iceberg::TableMetadata& next,
               const Demands& demands, work::Executor& executor);

}  // namespace freshet::table
