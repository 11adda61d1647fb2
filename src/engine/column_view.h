#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "base/value.h"

namespace freshet::engine {

struct Coding;

// Reads one column of a chunk, for code that does not see DuckDB. Each call must suit the column's
// type, and all but IsNull and Read need a row that is not NULL.
class ColumnView {
 public:
  // The members' rows that a list or a map holds.
  struct Items {
    uint64_t first;
    uint64_t count;
  };

  // Takes a duckdb_vector of so many rows, which must outlive it.
  ColumnView(void* vector, size_t rows);

  bool may_have_nulls() const { return validity_ != nullptr; }
  bool IsNull(size_t row) const { return validity_ != nullptr && !IsValid(PlaceOf(row)); }

  // The bytes that each value takes. 0 for text, binary and nested types.
  size_t width() const { return width_; }
  // A value's bytes: little-endian if it has a width, as for ColumnWriter::SetInteger.
  std::string_view Bytes(size_t row) const {
    if (width_ != 0) return {data_ + PlaceOf(row) * width_, width_};
    const Text& text = At<Text>(row);
    return {text.length <= kInlinedBytes ? reinterpret_cast<const char*>(&text) + sizeof text.length
                                         : text.pointer,
            text.length};
  }
  template <typename Stored>
  const Stored& At(size_t row) const {
    return reinterpret_cast<const Stored*>(data_)[PlaceOf(row)];
  }
  Value Read(size_t row) const;  // Any primitive value, but slowly.

  // As for ColumnWriter.
  std::span<const ColumnView> Members() const { return members_; }
  bool has_items() const { return has_items_; }

  // About how much memory a row's value takes, at every depth.
  size_t SizeOf(size_t row) const {
    if (width_ != 0 || IsNull(row)) return width_ + 1;
    return members_.empty() ? At<Text>(row).length + sizeof(uint32_t) : SizeOfNested(row);
  }
  // Adds that to each of the first rows' sizes.
  void AddSizes(std::span<int64_t> sizes) const;

  // A primitive column may be coded: its rows then point at entries, which several may share. The
  // calls above look through that. Those below are for readers that gain from it.
  bool is_constant() const { return dictionary_size_ == 1; }
  size_t dictionary_size() const { return dictionary_size_; }        // As in a Coding.
  std::string_view dictionary_id() const { return dictionary_id_; }  // Likewise.
  // A column whose rows are the entries. That of a column that is not coded is the same column.
  ColumnView Entries() const {
    ColumnView entries = *this;
    entries.indices_ = nullptr;
    return entries;
  }
  // Writes which entry each of the rows has, unless it is NULL, and gives their number.
  size_t PlacesOfValues(std::span<const uint32_t> rows, uint32_t* places) const;

 private:
  static constexpr uint32_t kInlinedBytes = 12;
  struct Text {
    uint32_t length;
    uint32_t prefix;
    const char* pointer;
  };

  explicit ColumnView(void* flat_vector);
  explicit ColumnView(const Coding& coding);

  size_t PlaceOf(size_t row) const { return indices_ != nullptr ? indices_[row] : row; }
  bool IsValid(size_t place) const { return (validity_[place / 64] >> (place % 64) & 1) != 0; }
  size_t SizeOfNested(size_t row) const;

  void* vector_;
  const char* data_;
  const uint64_t* validity_;
  const uint32_t* indices_ = nullptr;
  size_t dictionary_size_ = 0;
  std::string_view dictionary_id_;
  size_t width_ = 0;
  bool has_items_ = false;
  std::vector<ColumnView> members_;
};

// Gets the columns of a chunk, which are valid only during the call. May throw Error.
using ChunkConsumer = std::function<void(std::span<const ColumnView> columns, size_t rows)>;

}  // namespace freshet::engine
