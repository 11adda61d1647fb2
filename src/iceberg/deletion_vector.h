#pragma once

#include <string>

#include "iceberg/data_file.h"

namespace freshet::iceberg {

// The deleted positions, as a 64-bit Roaring bitmap in the portable format. `location` is where
// the vector's file is opened. Checks the length, magic number and checksum, but not the bitmap's
// own structure. Throws kCorrupt or kMissingFile, naming the file.
// REQUIRES: `vector.IsDeletionVector()`.
std::string ReadDeletionVector(const DataFile& vector, const std::string& location);

}  // namespace freshet::iceberg
