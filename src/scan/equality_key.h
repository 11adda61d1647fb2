#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "iceberg/metadata.h"

namespace freshet::scan {

// What an equality delete file compares.
struct EqualityKey {
  // The top-level fields that hold the key, with only those members of structs that lead to it.
  std::vector<iceberg::Field> data_fields;
  // The same, but all required: nothing may stand in for a column that a delete file lacks.
  std::vector<iceberg::Field> delete_fields;
  std::vector<std::string> terms;  // The key's parts, over columns named by FieldName.
};

// The fields may have been dropped since. Throws kCorrupt or kUnsupported, with only the cause.
EqualityKey FindEqualityKey(const iceberg::TableMetadata& table, std::span<const int64_t> ids);

}  // namespace freshet::scan
