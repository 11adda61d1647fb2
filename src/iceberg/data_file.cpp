#include "iceberg/data_file.h"

#include <algorithm>

namespace freshet::iceberg {

const Shared<std::string>& ParquetFormat() {
  static const Shared<std::string> format = "PARQUET";
  return format;
}

const ColumnStats* DataFile::FindColumn(int field_id) const {
  const auto found = std::ranges::find(columns, field_id, &ColumnStats::field_id);
  return found == columns.end() ? nullptr : &*found;
}

}  // namespace freshet::iceberg
