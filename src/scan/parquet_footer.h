#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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
  int scale = 0;  // Decimals only.
  // A struct's members, a list's element, or a map's key and value.
  std::vector<StoredColumn> children;
  // A struct that DuckDB replaces by its only member, as it does with a repeated group.
  bool is_unwrapped = false;
};

struct ParquetFooter {
  int64_t rows = 0;
  std::string schema;  // Still encoded. Files in which it is equal can be read together.
};

// Both throw kCorrupt or kUnsupported with only the cause. The first also throws as storage does.
ParquetFooter ReadParquetFooter(const std::string& location);
std::vector<StoredColumn> ParseParquetSchema(std::string_view schema);

}  // namespace freshet::scan
