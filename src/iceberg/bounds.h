#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/value.h"
#include "iceberg/data_file.h"
#include "iceberg/schema.h"

namespace freshet::iceberg {

// The specification's binary form of one value, in full. REQUIRES: a primitive type, not NULL.
std::string EncodeBound(const FieldType& type, const Value& value);

// Also reads what was written before the type was promoted. Nothing if the bytes are not a value.
std::optional<Value> DecodeBound(const FieldType& type, std::string_view bytes);

// Sets the bounds from a column's least and greatest values. NULL or NaN leaves a bound unknown.
// Long strings and binaries are shortened so that they still bound the column, except for the
// paths in a position delete file (`stats.field_id` tells), which are kept whole.
void SetBounds(ColumnStats& stats, const FieldType& type, const Value& least,
               const Value& greatest);

// A short string or binary that is greater than everything that starts with `prefix`, if any is.
std::optional<std::string> AbovePrefix(const FieldType& type, std::string_view prefix);

}  // namespace freshet::iceberg
