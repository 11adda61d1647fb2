#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "iceberg/metadata.h"

namespace freshet::scan::formats {

// A column of a file, or a member of one of its structs.
struct StoredColumn {
  std::string name;
  std::optional<int> id;
};

// The fields to read, and how to find them in a file.
struct Projection {
  std::vector<iceberg::Field> fields;
  // For columns without ids: by field id, the names of the table's name mapping, or if it has none,
  // all the names that the field has had.
  std::map<int, std::vector<std::string>> names;
  bool has_mapping = false;
  // Fields that have had the same name as a sibling, so that a name cannot tell them apart.
  std::set<int> ambiguous;
  // Fields that have a default which no Value can hold.
  std::set<int> unreadable_defaults;

  static Projection Of(const iceberg::TableMetadata& table, std::span<const iceberg::Field> fields);

  // For each of `wanted`, which are `fields` or the members of a struct, its place in `stored`.
  std::vector<std::optional<size_t>> Match(std::span<const iceberg::Field> wanted,
                                           std::span<const StoredColumn> stored) const;

  // The SQL value of a field that the file lacks. `stand_ins` are SQL values too.
  Value AbsentValue(const iceberg::Field& field, const std::map<int, Value>& stand_ins) const;
};

[[noreturn]] void FailStoredType(const iceberg::Field& field, std::string_view stored_type);

}  // namespace freshet::scan::formats
