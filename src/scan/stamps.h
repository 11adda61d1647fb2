#pragma once

#include <cstdint>

#include "base/value.h"
#include "iceberg/data_file.h"
#include "iceberg/schema.h"

// A row's *stamp* is the sequence number of its commit, and then the *place* of its file among
// those that the commit added.
namespace freshet::scan {

inline constexpr int kPlaceBits = 12;  // Later files than that can tell apart tie.

// A native table's manifests keep a file's place as the lower bound of this field, which no file
// has. It cannot be counted afterwards, since a compaction may take only some of a commit's files.
inline constexpr int kPlaceFieldId = 2'000'000'005;

// A hidden column in which rewrites of a native table keep the stamps of the rows that they move.
// In a file without it, it reads as StampOf, so plan the scan with the statistics of kPlaceFieldId.
const iceberg::Field& StampField();

int64_t MakeStamp(int64_t sequence_number, int64_t place);

void SetPlace(iceberg::DataFile& file, int64_t place);

// NULL in format version 1, which numbers no commits.
Value StampOf(const iceberg::DataFile& file);

}  // namespace freshet::scan
