#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/shared.h"
#include "base/value.h"

namespace freshet::iceberg {

// The columns of a position delete file.
inline constexpr int kDeletePathFieldId = 2147483546;
inline constexpr int kDeletePositionFieldId = 2147483545;

enum class FileContent : uint8_t { kData, kPositionDeletes, kEqualityDeletes };

// What is absent is unknown. See bounds.h for making and reading the bounds.
struct ColumnStats {
  int field_id = 0;
  std::optional<int64_t> value_count;  // Includes NULLs and NaNs.
  std::optional<int64_t> null_count;
  std::optional<int64_t> nan_count;
  std::optional<int64_t> size_bytes;
  std::optional<std::string> lower_bound;
  std::optional<std::string> upper_bound;

  bool operator==(const ColumnStats&) const = default;
};

const Shared<std::string>& ParquetFormat();

// A data file or a delete file, as a manifest describes it. A plan may hold a million, so whatever
// is rare or repeats is Shared.
struct DataFile {
  FileContent content = FileContent::kData;
  std::string path;  // As recorded. Open it at TableMetadata::Locate(path).
  Shared<std::string> format = ParquetFormat();  // In upper case.
  int spec_id = 0;
  Shared<Row> partition;  // One value for each field of the spec, in its transform's result type.
  int64_t record_count = 0;
  int64_t size_bytes = 0;  // 0 if the writer did not know it.
  std::vector<ColumnStats> columns;
  // If not empty, the only file that these deletes concern.
  Shared<std::string> referenced_data_file;
  int64_t sequence_number = 0;  // The data sequence number. Ignored in a file being added.
  Shared<std::vector<int64_t>> equality_ids;
  Shared<std::vector<int64_t>> split_offsets;
  std::optional<int> sort_order_id;
  // Where a deletion vector lies within the file, which may hold many.
  std::optional<int64_t> content_offset;
  int64_t content_size = 0;
  // Version 3: the lineage id of a data file's first row. Ignored in a file being added.
  std::optional<int64_t> first_row_id;

  // A vector's content is kPositionDeletes, and it has a `referenced_data_file`.
  bool IsDeletionVector() const { return content_offset.has_value(); }

  // What tells one file, or one vector, from another. It refers to `path`.
  std::pair<std::string_view, int64_t> Identity() const {
    return {path, content_offset.value_or(0)};
  }

  // Null if there are no statistics for the field.
  const ColumnStats* FindColumn(int field_id) const;

  bool operator==(const DataFile&) const = default;
};

using DataFilePtr = std::shared_ptr<const DataFile>;

}  // namespace freshet::iceberg
