#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "engine/row_set.h"

// Reads Parquet position delete files without a query, which is several times as fast.
namespace freshet::scan {

// What one delete file removes, by the recorded path of each data file.
using PositionsByFile = std::map<std::string, engine::RowSet, std::less<>>;

// Whether its footer shows so many rows, the specification's columns, and chunks small enough to
// hold. If not, a query has to read the file, and will say what is wrong with it.
bool IsPlainPositionFile(const std::string& location, int64_t rows);

// Throws kCorrupt naming the file, kOutOfMemory, or as storage does.
PositionsByFile ReadPositionFile(const std::string& location, int64_t rows);

}  // namespace freshet::scan
