#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "iceberg/metadata.h"
#include "plan/node.h"
#include "scan/reader.h"
#include "work/executor.h"
#include "work/temp_folder.h"

namespace freshet::table {

class PlacedPlan;

// The result of a query in temporary files, so that it is evaluated once and read several times.
// They are written and read as a table's are, and so its rows may be of any width.
class Spool {
 public:
  // Places the job first.
  Spool(const plan::Node& root, work::Executor& executor);

  // A SELECT of these of the root's columns, named by plan::ColumnName, and then `spool_row`, which
  // tells the rows apart.
  std::string Read(scan::Reader& reader, const std::vector<plan::Column>& columns) const;
  std::string Read(scan::Reader& reader, const std::vector<plan::Column>& columns,
                   const scan::Batch& batch) const;

  // The same as a FileScan, which the spool must outlive. `row` is a last column for `spool_row`.
  plan::NodePtr Scan(const std::vector<plan::Column>& columns,
                     const std::optional<plan::Column>& row = {}) const;

  std::span<const scan::Input> files() const { return files_; }
  int64_t bytes() const;

 private:
  Spool(const plan::Node& root, const PlacedPlan& plan, const work::Executor& executor);

  work::TempFolder folder_;
  iceberg::TableMetadata layout_;  // A column's id is its field's.
  std::vector<scan::Input> files_;
};

}  // namespace freshet::table
