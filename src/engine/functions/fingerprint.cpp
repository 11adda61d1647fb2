// The 128-bit fingerprint of a key: seeded XXH3 over the encodings of its values, end to end. It is
// stored in views, so neither the hash nor the encoding may ever change.
//
// Each value is a tag byte and a little-endian payload. The encoding follows values, not types, so
// widening a column changes no fingerprint.
//
//   0 NULL
//   1 whole number, boolean    8 bytes
//   2 any other exact number   16 bytes unscaled, 1 byte of scale; the fraction ends in no zero
//   3 FLOAT, DOUBLE            8 bytes as a double; one zero and one NaN
//   4 DATE, DATETIME           8 bytes of microseconds
//   5 text, binary             4 bytes of length, then the bytes
//   6 array                    4 bytes of count, then the elements
//   7 map                      4 bytes of count, then the entries, each a key and a value, sorted
//                              by their encodings as unsigned bytes
//   8 struct                   4 bytes of count, then the members in order, without their names

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "base/calendar.h"
#include "engine/functions/functions.h"
#include "engine/handle.h"
#include "engine/vector.h"

namespace freshet::engine {
namespace {

static_assert(std::endian::native == std::endian::little);

enum class Tag : uint8_t {
  kNull,
  kWhole,
  kScaled,
  kFloating,
  kTime,
  kBytes,
  kArray,
  kMap,
  kStruct
};

constexpr size_t kLongestFixedEncoding = 18;
constexpr size_t kInlineText = sizeof duckdb_string_t{}.value.inlined.inlined;

// Rows are encoded a few at a time and column by column, which keeps the buffer in the cache and
// the choice of type out of the inner loop.
constexpr idx_t kBlockRows = 32;

template <typename... Parts>
void Put(char*& end, const Parts&... parts) {
  ((std::memcpy(end, &parts, sizeof parts), end += sizeof parts), ...);
}

void PutExact(char*& end, Int128 number, int scale) {
  for (; scale > 0 && number % 10 == 0; --scale) number /= 10;
  if (scale == 0 && number == static_cast<int64_t>(number)) {
    Put(end, Tag::kWhole, static_cast<int64_t>(number));
  } else {
    Put(end, Tag::kScaled, number, static_cast<uint8_t>(scale));
  }
}

void PutFloating(char*& end, double number) {
  if (std::isnan(number)) number = std::numeric_limits<double>::quiet_NaN();
  Put(end, Tag::kFloating, number == 0 ? 0.0 : number);
}

void PutBytes(char*& end, std::string_view text) {
  Put(end, Tag::kBytes, static_cast<uint32_t>(text.size()));
  // Short text lies inside DuckDB's string header, so a copy of fixed size is safe, and faster.
  if (text.size() <= kInlineText) {
    std::memcpy(end, text.data(), kInlineText);
  } else {
    std::memcpy(end, text.data(), text.size());
  }
  end += text.size();
}

bool IsText(const VectorReader& column) {
  return column.type() == DUCKDB_TYPE_VARCHAR || column.type() == DUCKDB_TYPE_BLOB;
}

// Appends the column's value in row `first + i` to `ends[i]`.
void EncodeColumn(const VectorReader& column, idx_t first, std::span<char*> ends) {
  const auto each = [&](auto put) {
    for (idx_t i = 0; i < ends.size(); ++i) {
      char* end = ends[i];
      if (column.IsNull(first + i)) {
        Put(end, Tag::kNull);
      } else {
        put(end, first + i);
      }
      ends[i] = end;
    }
  };
  switch (column.type()) {
    case DUCKDB_TYPE_VARCHAR:
    case DUCKDB_TYPE_BLOB:
      return each([&](char*& end, idx_t row) { PutBytes(end, column.Text(row)); });
    case DUCKDB_TYPE_INTEGER:
      return each([&](char*& end, idx_t row) { PutExact(end, column.At<int32_t>(row), 0); });
    case DUCKDB_TYPE_BIGINT:
      return each([&](char*& end, idx_t row) { PutExact(end, column.At<int64_t>(row), 0); });
    case DUCKDB_TYPE_FLOAT:
      return each([&](char*& end, idx_t row) { PutFloating(end, column.At<float>(row)); });
    case DUCKDB_TYPE_DOUBLE:
      return each([&](char*& end, idx_t row) { PutFloating(end, column.At<double>(row)); });
    case DUCKDB_TYPE_DATE:
      return each([&](char*& end, idx_t row) {
        Put(end, Tag::kTime, static_cast<int64_t>(column.Integer(row) * kMicrosPerDay));
      });
    case DUCKDB_TYPE_TIMESTAMP:
      return each([&](char*& end, idx_t row) { Put(end, Tag::kTime, column.At<int64_t>(row)); });
    default:
      return each(
          [&](char*& end, idx_t row) { PutExact(end, column.Integer(row), column.scale()); });
  }
}

// Encodes a column of any type one value at a time, which only nested columns need.
class ValueEncoder {
 public:
  explicit ValueEncoder(duckdb_vector vector) : column_(vector) {
    if (column_.type() == DUCKDB_TYPE_LIST) {
      members_.emplace_back(duckdb_list_vector_get_child(vector));
    } else if (column_.type() == DUCKDB_TYPE_MAP) {
      AddMembers(duckdb_list_vector_get_child(vector));
    } else if (column_.type() == DUCKDB_TYPE_STRUCT) {
      AddMembers(vector);
    }
  }

  const VectorReader& column() const { return column_; }
  bool IsNested() const { return !members_.empty(); }

  void Append(idx_t row, std::string& out) const {
    if (column_.IsNull(row)) {
      out += static_cast<char>(Tag::kNull);
    } else if (!IsNested()) {
      const size_t start = out.size();
      out.resize(start + kLongestFixedEncoding + (IsText(column_) ? column_.Text(row).size() : 0));
      char* end = &out[start];
      EncodeColumn(column_, row, {&end, 1});
      out.resize(end - out.data());
    } else if (column_.type() == DUCKDB_TYPE_STRUCT) {
      AppendHeader(Tag::kStruct, members_.size(), out);
      AppendMembers(row, out);
    } else if (const auto [first, count] = column_.At<duckdb_list_entry>(row);
               column_.type() == DUCKDB_TYPE_LIST) {
      AppendHeader(Tag::kArray, count, out);
      for (idx_t i = 0; i < count; ++i) AppendMembers(first + i, out);
    } else {
      std::vector<std::string> entries(count);
      for (idx_t i = 0; i < count; ++i) AppendMembers(first + i, entries[i]);
      std::ranges::sort(entries);
      AppendHeader(Tag::kMap, count, out);
      for (const std::string& entry : entries) out += entry;
    }
  }

 private:
  void AddMembers(duckdb_vector structs) {
    const LogicalType type(duckdb_vector_get_column_type(structs));
    for (idx_t i = 0; i < duckdb_struct_type_child_count(type.get()); ++i)
      members_.emplace_back(duckdb_struct_vector_get_child(structs, i));
  }

  void AppendMembers(idx_t row, std::string& out) const {
    for (const ValueEncoder& member : members_) member.Append(row, out);
  }

  static void AppendHeader(Tag tag, size_t count, std::string& out) {
    std::array<char, sizeof(Tag) + sizeof(uint32_t)> header{};
    char* end = header.data();
    Put(end, tag, static_cast<uint32_t>(count));
    out.append(header.data(), header.size());
  }

  VectorReader column_;
  std::vector<ValueEncoder> members_;
};

// Both give `consume` each row's number, and its encoding's start and size.
template <typename Consume>
void EncodeByRow(const std::vector<ValueEncoder>& encoders, idx_t rows, Consume consume) {
  std::string bytes;
  for (idx_t row = 0; row < rows; ++row) {
    bytes.clear();
    for (const ValueEncoder& encoder : encoders) encoder.Append(row, bytes);
    consume(row, bytes.data(), bytes.size());
  }
}

// REQUIRES: no column is nested.
template <typename Consume>
void EncodeByColumn(const std::vector<ValueEncoder>& encoders, idx_t rows, Consume consume) {
  std::vector<char> buffer;
  for (idx_t first = 0; first < rows; first += kBlockRows) {
    const idx_t count = std::min(kBlockRows, rows - first);
    std::array<size_t, kBlockRows + 1> offsets{};
    for (const ValueEncoder& encoder : encoders) {
      const VectorReader& column = encoder.column();
      if (!IsText(column)) continue;
      for (idx_t i = 0; i < count; ++i) {
        offsets[i + 1] += column.IsNull(first + i) ? 0 : column.Text(first + i).size();
      }
    }
    for (idx_t i = 0; i < count; ++i) {
      offsets[i + 1] += offsets[i] + encoders.size() * kLongestFixedEncoding;
    }
    if (buffer.size() <= offsets[count]) buffer.resize(offsets[count] + 1);

    std::array<char*, kBlockRows> ends{};
    for (idx_t i = 0; i < count; ++i) ends[i] = &buffer[offsets[i]];
    for (const ValueEncoder& encoder : encoders)
      EncodeColumn(encoder.column(), first, {ends.data(), count});
    for (idx_t i = 0; i < count; ++i) {
      const char* begin = &buffer[offsets[i]];
      consume(first + i, begin, ends[i] - begin);
    }
  }
}

void Fingerprint(FunctionState& /*state*/, duckdb_data_chunk input, duckdb_vector output) {
  const auto half = [&](idx_t index) {
    return static_cast<uint64_t*>(
        duckdb_vector_get_data(duckdb_struct_vector_get_child(output, index)));
  };
  uint64_t* const high = half(0);
  uint64_t* const low = half(1);
  const VectorReader seeds(input, 0);
  const auto hash_row = [&](idx_t row, const char* bytes, size_t size) {
    const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes, size, seeds.At<uint64_t>(row));
    high[row] = hash.high64;
    low[row] = hash.low64;
  };
  std::vector<ValueEncoder> encoders;
  for (idx_t i = 1; i < duckdb_data_chunk_get_column_count(input); ++i) {
    encoders.emplace_back(duckdb_data_chunk_get_vector(input, i));
  }
  const idx_t rows = duckdb_data_chunk_get_size(input);
  if (std::ranges::any_of(encoders, &ValueEncoder::IsNested)) {
    EncodeByRow(encoders, rows, hash_row);
  } else {
    EncodeByColumn(encoders, rows, hash_row);
  }
}

}  // namespace

void RegisterFingerprint(duckdb_connection connection, FunctionState& state) {
  const LogicalType half = MakeType(DUCKDB_TYPE_BIGINT);
  std::array types = {half.get(), half.get()};
  std::array names = {"hi", "lo"};
  const LogicalType result(duckdb_create_struct_type(types.data(), names.data(), types.size()));
  Register(connection, state,
           {.name = "freshet_fingerprint",
            .parameters = {DUCKDB_TYPE_BIGINT},
            .result = result.get(),
            .run = Fingerprint,
            .takes_more_of_any_type = true});
}

}  // namespace freshet::engine
