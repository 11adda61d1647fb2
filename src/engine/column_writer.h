#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/value.h"

namespace freshet::engine {

// Fills one column of a chunk, for code that does not see DuckDB. Every row must be set once, by
// the call that suits the column's type. A value that the type cannot hold throws kCorrupt.
class ColumnWriter {
 public:
  // Takes a duckdb_vector.
  explicit ColumnWriter(void* vector);

  void SetNull(size_t row);
  // The rows from `begin` up to `end`, far faster than one by one. Not for nested types.
  void SetNulls(size_t begin, size_t end);
  // Also a boolean, a decimal's unscaled value, a date's days or a timestamp's microseconds.
  void SetInteger(size_t row, Int128 number);
  // The rows of a BIGINT column, to be set directly.
  int64_t* BigInts() const { return static_cast<int64_t*>(data_); }
  void SetFloating(size_t row, double number);
  void SetBytes(size_t row, std::string_view bytes);
  // The same without the check. REQUIRES: text is valid UTF-8.
  void SetValidBytes(size_t row, std::string_view bytes);
  // Values that lie within `bytes` are from now on referred to, not copied. REQUIRES: `bytes` stay
  // as they are until the cursor is next called, which is as long as DuckDB's own scans keep
  // theirs.
  void Lend(std::string_view bytes) { lent_ = bytes; }
  // Any primitive value, or NULL.
  void Set(size_t row, const Value& value);

  // A struct's members, whose rows are the struct's own. Or a list's elements, or a map's keys and
  // values, whose rows come from AddItems.
  std::span<ColumnWriter> Members() { return members_; }

  // Makes the row an empty list or map.
  void StartItems(size_t row);
  // Lengthens the row that was started last, and gives the members' row for the first new item.
  size_t AddItems(size_t row, size_t count);

  // About how much has been written, at every depth.
  size_t bytes() const;

 private:
  enum class Storage : uint8_t {
    kInt8,
    kInt16,
    kInt32,
    kInt64,
    kInt128,
    kFloat,
    kDouble,
    kText,
    kBlob,
    kStruct,
    kItems,
  };

  template <typename Stored>
  Stored& At(size_t row) {
    return static_cast<Stored*>(data_)[row];
  }

  // After the list that holds this column has grown.
  void FindData();

  void* vector_;
  void* data_;
  Storage storage_ = Storage::kStruct;
  Int128 least_ = 0;
  Int128 greatest_ = 0;
  std::vector<ColumnWriter> members_;
  size_t items_ = 0;
  size_t reserved_items_ = 0;
  size_t bytes_ = 0;
  std::string_view lent_;
};

}  // namespace freshet::engine
