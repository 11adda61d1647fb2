#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/row_source.h"
#include "scan/records/files.h"

// What stands behind the calls of sources.h. Each throws kOutOfMemory rather than hold more than
// `memory_bytes`.
namespace freshet::scan::records {

struct Reading {
  size_t width = 0;  // The columns that are read.
  KeyRange range;
  std::vector<std::string> paths;
  size_t changed_files = 0;  // For totals: the files after so many have stored tallies.
  size_t first_column = 0;   // For rows by id: that of field 0.
};

std::unique_ptr<engine::RowSource> OpenTotals(Reading reading, int64_t memory_bytes);
std::unique_ptr<engine::RowSource> OpenKeyFilter(const Reading& reading, int64_t memory_bytes);
std::unique_ptr<engine::RowSource> OpenRowsById(const Reading& reading, int64_t memory_bytes);

inline int64_t CountRecords(std::span<const Block> blocks) {
  int64_t records = 0;
  for (const Block& block : blocks) records += block.records;
  return records;
}

}  // namespace freshet::scan::records
