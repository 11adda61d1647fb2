#pragma once

#include <string>
#include <vector>

#include "base/value.h"
#include "catalog/catalog.h"
#include "iceberg/schema.h"
#include "plan/source.h"

// The kinds of plan::Source that can be read.
namespace freshet::scan {

// One version of an Iceberg table, which the source pins.
struct IcebergSource : plan::Source {
  // Has the columns of the table's current schema. Zoned timestamps are shown in `zone`.
  IcebergSource(const catalog::TablePtr& version, std::string zone);

  // Has these fields of the table instead, under the names that they carry here.
  IcebergSource(catalog::TablePtr version, std::string zone, std::vector<iceberg::Field> shown);

  std::string FullName() const;  // "catalog.database.table"

  catalog::TablePtr table;
  std::string time_zone;
  std::vector<iceberg::Field> fields;  // One for each column.
};

// Rows held in memory, as system tables have.
struct RowsSource : plan::Source {
  std::vector<Row> rows;
};

}  // namespace freshet::scan
