#pragma once

#include <duckdb.h>

#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "engine/bitmap/bitmap.h"
#include "engine/column_writer.h"
#include "engine/functions/functions.h"
#include "engine/vector.h"

namespace freshet::engine {

// A call of a scalar function of bitmaps, one row at a time. Its arguments are BLOBs, VARCHARs,
// HUGEINTs or UBIGINT[]s. What it writes counts against the lease, and throws kOutOfMemory.
class BitmapCall {
 public:
  using Body = void (*)(BitmapCall& call);

  BitmapCall(FunctionState& state, duckdb_data_chunk input, duckdb_vector output);

  // `body` returns one value for each row. Unless it takes NULLs, a NULL argument gives NULL.
  void Run(Body body, bool takes_nulls);

  bool IsNull(size_t index) const { return arguments_[index].IsNull(row_); }
  std::string_view Bytes(size_t index) const { return arguments_[index].Text(row_); }
  // Brought to within 2^65 of zero, so that sums of a few cannot overflow.
  Int128 Number(size_t index) const;
  std::vector<uint64_t> Items(size_t index) const;  // Those that are not NULL.
  // Valid until the end of the row.
  const Bitmap& BitmapAt(size_t index);

  void ReturnNull() { writer_.SetNull(row_); }
  void ReturnNumber(Int128 number) { writer_.SetInteger(row_, number); }
  void ReturnBytes(std::string_view bytes);
  void Return(Bitmap bitmap) { ReturnBytes(bitmap.Encode()); }

  // Returns a list, whose items are then appended.
  void StartList() { writer_.StartItems(row_); }
  void AppendNumbers(std::span<const uint64_t> numbers);  // REQUIRES: each fits a BIGINT.
  void AppendBytes(std::optional<std::string_view> bytes);

 private:
  struct Decoded {
    bool IsOf(std::string_view other) const {
      return bitmap && bytes.data() == other.data() && bytes.size() == other.size();
    }

    std::string_view bytes;
    std::optional<Bitmap> bitmap;
  };

  bool Recurs(size_t index) const;
  bool RepeatsLastRow() const;
  void CopyLastResult();

  const FunctionState& state_;
  duckdb_data_chunk input_;
  duckdb_vector output_;
  idx_t rows_, row_ = 0;
  size_t result_bytes_;
  std::vector<VectorReader> arguments_;
  ColumnWriter writer_;
  StateHeap::Loan loan_;
  std::vector<Decoded> latest_;  // For each argument.
  // Large bitmaps that later rows have too, as after a join. By the address of their bytes.
  std::unordered_map<const char*, Decoded> recurring_;
};

}  // namespace freshet::engine
