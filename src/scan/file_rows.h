#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "engine/query.h"
#include "iceberg/data_file.h"
#include "iceberg/metadata.h"

namespace freshet::scan {

struct NumberedFile {
  const iceberg::DataFile* file = nullptr;
  int64_t index = 0;
};

// Positions within a file, from `begin` to before `end`.
struct RowRange {
  int64_t begin = 0;
  int64_t end = INT64_MAX;
};

// A SELECT of the rows of data or delete files in any format, with no regard to deletes. It gives
// each field under its FieldName, then the BIGINTs `file_index` and `file_row_number`.
// Throws kMissingFile, kCorrupt or kUnsupported, naming the file.
// REQUIRES: there is at least one file, and their indexes ascend.
std::string ReadFileRows(engine::Query& query, const iceberg::TableMetadata& table,
                         std::span<const iceberg::Field> fields,
                         std::span<const NumberedFile> files, RowRange range = {});

}  // namespace freshet::scan
