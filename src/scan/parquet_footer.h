#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/input_file.h"
#include "storage/read_plan.h"

namespace freshet::scan {

// How a Parquet column is stored, as far as that decides what it can be read as.
enum class StoredKind : uint8_t {
  kNull,
  kBoolean,
  kInteger,
  kFloat,
  kDouble,
  kDecimal,
  kDate,
  kTime,
  kTimestamp,
  kZonedTimestamp,  // Of any unit.
  kNanoTimestamp,
  kText,
  kUuid,
  kBytes,
  kOther,
  kStruct,
  kList,
  kMap,
};

struct StoredColumn {
  std::string name;
  std::optional<int> id;
  StoredKind kind = StoredKind::kOther;
  int scale = 0;      // Decimals only.
  int precision = 0;  // A decimal's. For an integer 10 or 19, and one more if it is unsigned.
  // A struct's members, a list's element, or a map's key and value.
  std::vector<StoredColumn> children;
  // A struct that DuckDB replaces by its only member, as it does with a repeated group.
  bool is_unwrapped = false;

  // Its primitive columns, as places among all those of the file.
  size_t first_leaf = 0, end_leaf = 0;
  // The least definition level at which it is not NULL. A list's or a map's items are above that.
  int16_t defined = 0;
  // The repetition level of the innermost list or map around it.
  int16_t repeated = 0;
};

inline constexpr int kUnsignedLongDigits = 20;

struct ParquetFooter {
  int64_t rows = 0;
  std::string schema;  // Still encoded. Files in which it is equal can be read together.
};

struct RowGroupSize {
  int64_t rows = 0;
  std::vector<int64_t> leaf_bytes;              // Encoded, but not compressed.
  std::vector<storage::ByteRange> leaf_ranges;  // Empty where the footer makes no sense.
  std::optional<int64_t> least, greatest;       // Of the `bounded_leaf`, which must be an INT64.
};

// All throw kCorrupt or kUnsupported with only the cause. Those that read also throw as storage
// does.
ParquetFooter ReadParquetFooter(const std::string& location);
std::vector<RowGroupSize> ReadRowGroupSizes(const std::string& location,
                                            std::optional<size_t> bounded_leaf = {});
std::vector<StoredColumn> ParseParquetSchema(std::string_view schema);

// For a caller that may want both: the file is opened once, and a short footer read once.
class FooterReader {
 public:
  explicit FooterReader(const std::string& location);

  ParquetFooter Footer();
  std::vector<RowGroupSize> RowGroups(std::optional<size_t> bounded_leaf = {});

 private:
  std::string_view FirstBytes(int64_t count);

  std::unique_ptr<storage::InputFile> file_;
  int64_t start_ = 0, length_ = 0;
  std::string bytes_;  // As far as they have been read.
};

}  // namespace freshet::scan
