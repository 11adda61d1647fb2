#pragma once

#include <map>
#include <vector>

#include "iceberg/column_range.h"
#include "iceberg/intervals.h"
#include "iceberg/scan.h"

namespace freshet::iceberg {

// The equality delete files of one scope: a partition, or the whole table.
class EqualityIndex {
 public:
  // `table` must outlive the index.
  EqualityIndex(const TableMetadata& table, const DeleteFiles& deletes);

  // Appends those that are newer than the data file and may hold a key of one of its rows.
  void Find(const DataFile& data, DeleteFiles& found) const;

 private:
  struct Key {
    const Field* field;
    ColumnRange range;
  };

  struct Entry {
    DataFilePtr file;
    std::vector<Key> keys;
  };

  const TableMetadata& table_;
  // By the range of their first key column that has bounds and no NULL or NaN.
  std::map<const Field*, Intervals<Value, Entry>> bounded_;
  std::vector<Entry> unbounded_;  // Newest first.
};

// The key fields of the equality deletes among `deletes`, sorted, each once. An index can rule out
// a data file only if that has its statistics for them.
std::vector<int> EqualityFieldIds(const DeleteFiles& deletes);

}  // namespace freshet::iceberg
