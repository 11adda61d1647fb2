#include "engine/bitmap/call.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace freshet::engine {
namespace {

// A smaller bitmap is decoded again faster than the chunk is searched for it.
constexpr size_t kLeastKeptBytes = 2048;

// How DuckDB holds a string's length and address, a list's range, or a HUGEINT.
using Cell = std::array<uint64_t, 2>;

size_t WidthOf(duckdb_type type) {
  if (type == DUCKDB_TYPE_BOOLEAN) return sizeof(bool);
  return type == DUCKDB_TYPE_BIGINT ? sizeof(int64_t) : sizeof(Cell);
}

}  // namespace

BitmapCall::BitmapCall(FunctionState& state, duckdb_data_chunk input, duckdb_vector output)
    : state_(state),
      input_(input),
      output_(output),
      rows_(duckdb_data_chunk_get_size(input)),
      result_bytes_(WidthOf(VectorReader(output).type())),
      writer_(output),
      loan_(state.heap) {
  const idx_t count = duckdb_data_chunk_get_column_count(input);
  latest_.resize(count);
  arguments_.reserve(count);
  for (idx_t i = 0; i < count; ++i) arguments_.emplace_back(input, i);
}

void BitmapCall::Run(Body body, bool takes_nulls) {
  const auto is_null = [this](const VectorReader& argument) { return argument.IsNull(row_); };
  for (row_ = 0; row_ < rows_; ++row_) {
    if (!takes_nulls && std::ranges::any_of(arguments_, is_null)) {
      ReturnNull();
    } else if (RepeatsLastRow()) {
      CopyLastResult();
    } else {
      state_.ThrowIfInterrupted();
      body(*this);
    }
  }
}

Int128 BitmapCall::Number(size_t index) const {
  constexpr Int128 kBound = Int128{1} << 65;
  return std::clamp(arguments_[index].Integer(row_), -kBound, kBound);
}

std::vector<uint64_t> BitmapCall::Items(size_t index) const {
  const VectorReader items(
      duckdb_list_vector_get_child(duckdb_data_chunk_get_vector(input_, index)));
  const auto [offset, length] = arguments_[index].At<duckdb_list_entry>(row_);
  std::vector<uint64_t> values;
  values.reserve(length);
  for (idx_t i = offset; i < offset + length; ++i) {
    if (!items.IsNull(i)) values.push_back(items.At<uint64_t>(i));
  }
  return values;
}

const Bitmap& BitmapCall::BitmapAt(size_t index) {
  const std::string_view bytes = Bytes(index);
  Decoded* decoded = &latest_[index];
  if (bytes.size() >= kLeastKeptBytes) {
    const auto kept = recurring_.find(bytes.data());
    if (kept != recurring_.end() && kept->second.IsOf(bytes)) return *kept->second.bitmap;
    if (kept == recurring_.end() && Recurs(index)) {
      loan_.Add(std::ssize(bytes));
      decoded = &recurring_[bytes.data()];
    }
  }
  if (!decoded->IsOf(bytes)) *decoded = {bytes, Bitmap::Decode(bytes)};
  return *decoded->bitmap;
}

void BitmapCall::ReturnBytes(std::string_view bytes) {
  loan_.Add(std::ssize(bytes));
  writer_.SetValidBytes(row_, bytes);
}

void BitmapCall::AppendNumbers(std::span<const uint64_t> numbers) {
  // A list grows by doubling.
  loan_.Add(2 * static_cast<int64_t>(numbers.size_bytes()));
  size_t item = writer_.AddItems(row_, numbers.size());
  for (const uint64_t number : numbers) writer_.Members()[0].SetInteger(item++, number);
}

void BitmapCall::AppendBytes(std::optional<std::string_view> bytes) {
  loan_.Add(static_cast<int64_t>(2 * sizeof(Cell) + bytes.value_or("").size()));
  const size_t item = writer_.AddItems(row_, 1);
  if (bytes) {
    writer_.Members()[0].SetValidBytes(item, *bytes);
  } else {
    writer_.Members()[0].SetNull(item);
  }
}

bool BitmapCall::Recurs(size_t index) const {
  const VectorReader& argument = arguments_[index];
  for (idx_t row = row_ + 1; row < rows_; ++row) {
    if (!argument.IsNull(row) && argument.Text(row).data() == Bytes(index).data()) return true;
  }
  return false;
}

// DuckDB repeats a constant for each row. One result then does for all, however large.
bool BitmapCall::RepeatsLastRow() const {
  return row_ > 0 && std::ranges::all_of(arguments_, [this](const VectorReader& argument) {
           if (argument.IsNull(row_) != argument.IsNull(row_ - 1)) return false;
           return argument.IsNull(row_) ||
                  std::memcmp(&argument.At<Cell>(row_), &argument.At<Cell>(row_ - 1),
                              sizeof(Cell)) == 0;
         });
}

void BitmapCall::CopyLastResult() {
  if (!duckdb_validity_row_is_valid(duckdb_vector_get_validity(output_), row_ - 1)) {
    return ReturnNull();
  }
  char* result = static_cast<char*>(duckdb_vector_get_data(output_)) + row_ * result_bytes_;
  std::memcpy(result, result - result_bytes_, result_bytes_);
}

}  // namespace freshet::engine
