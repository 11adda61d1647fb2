#pragma once

#include <duckdb.h>

#include <cstdint>
#include <string_view>

#include "base/value.h"

namespace freshet::engine {

// Reads a flat DuckDB vector, which must outlive it.
class VectorReader {
 public:
  explicit VectorReader(duckdb_vector vector);
  VectorReader(duckdb_data_chunk chunk, idx_t column)
      : VectorReader(duckdb_data_chunk_get_vector(chunk, column)) {}

  duckdb_type type() const { return type_; }
  int scale() const { return scale_; }

  bool IsNull(idx_t row) const {
    return validity_ != nullptr && (validity_[row / 64] >> (row % 64) & 1) == 0;
  }

  template <typename Stored>
  const Stored& At(idx_t row) const {
    return static_cast<const Stored*>(data_)[row];
  }

  std::string_view Text(idx_t row) const {
    const auto& text = At<duckdb_string_t>(row).value;
    const uint32_t length = text.inlined.length;
    return {length <= sizeof text.inlined.inlined ? text.inlined.inlined : text.pointer.ptr,
            length};
  }

  // Any integer, a decimal's unscaled value, a date's days or a timestamp's microseconds.
  Int128 Integer(idx_t row) const;

  // Overwrites `value`, reusing its buffer.
  void Read(idx_t row, Value& value) const;

 private:
  duckdb_type type_;
  duckdb_type stored_as_;
  int scale_ = 0;
  const void* data_;
  const uint64_t* validity_;
};

void SetNull(duckdb_vector vector, idx_t row);
void SetBytes(duckdb_vector vector, idx_t row, std::string_view bytes);

}  // namespace freshet::engine
