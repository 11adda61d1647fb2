#pragma once

#include <optional>

#include "base/value.h"
#include "iceberg/data_file.h"
#include "iceberg/metadata.h"

namespace freshet::iceberg {

// What is certain about one column of some rows. The default is that nothing is.
struct ColumnRange {
  // Inclusive limits on the values other than NULL and NaN. They need not occur.
  std::optional<Value> lower;
  std::optional<Value> upper;
  bool may_have_null = true;
  bool may_have_nan = true;  // Always false in what RangeOf gives for other than floating types.
  bool all_null = false;

  // The value that every row has, which may be NULL, if that is certain.
  std::optional<Value> Constant() const;
};

// Combines the file's partition values, through every transform, with its statistics for the
// field, if those were kept. The field need not be in the table's schema.
ColumnRange RangeOf(const TableMetadata& table, const DataFile& file, const Field& field);

// From the file's statistics alone. For equality deletes these describe the keys in the file.
ColumnRange StatisticsRange(const DataFile& file, const Field& field);

// The source values that can have partition values from `least` to `greatest`, neither NULL.
// Sets only `lower` and `upper`.
ColumnRange SourceRange(const Transform& transform, const FieldType& source, const Value& least,
                        const Value& greatest);

// The file's identity partition value for the field, which stands in for a column that the file
// lacks. Nothing if its spec has no such partition field.
std::optional<Value> IdentityValue(const TableMetadata& table, const DataFile& file, int field_id);

}  // namespace freshet::iceberg
