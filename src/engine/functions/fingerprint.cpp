// The 128-bit fingerprint of a key: seeded XXH3 over the encodings of its values, end to end. It is
// stored in views, so neither the hash nor the encoding may ever change.
//
// Each value is a tag byte and a little-endian payload. The encoding follows values, not types, so
// widening a column changes no fingerprint.
//
//   0 NULL
//   1 whole number, boolean    8 bytes
//   2 any other exact number   16 bytes unscaled, 1 byte of scale; no trailing zeros in the
//   fraction 3 FLOAT, DOUBLE            8 bytes as a double; one zero and one NaN 4 DATE, DATETIME
//   8 bytes of microseconds 5 text, binary             4 bytes of length, then the bytes

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

#include "base/calendar.h"
#include "engine/functions/functions.h"
#include "engine/handle.h"
#include "engine/vector.h"

namespace freshet::engine {
namespace {

static_assert(std::endian::native == std::endian::little);

enum class Tag : uint8_t { kNull, kWhole, kScaled, kFloating, kTime, kBytes };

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

void Fingerprint(FunctionState& /*state*/, duckdb_data_chunk input, duckdb_vector output) {
  const auto half = [&](idx_t index) {
    return static_cast<uint64_t*>(
        duckdb_vector_get_data(duckdb_struct_vector_get_child(output, index)));
  };
  uint64_t* const high = half(0);
  uint64_t* const low = half(1);
  const VectorReader seeds(input, 0);
  std::vector<VectorReader> columns;
  for (idx_t i = 1; i < duckdb_data_chunk_get_column_count(input); ++i) {
    columns.emplace_back(input, i);
  }

  std::vector<char> buffer;
  const idx_t rows = duckdb_data_chunk_get_size(input);
  for (idx_t first = 0; first < rows; first += kBlockRows) {
    const idx_t count = std::min(kBlockRows, rows - first);
    std::array<size_t, kBlockRows + 1> offsets{};
    for (const VectorReader& column : columns) {
      if (!IsText(column)) continue;
      for (idx_t i = 0; i < count; ++i) {
        offsets[i + 1] += column.IsNull(first + i) ? 0 : column.Text(first + i).size();
      }
    }
    for (idx_t i = 0; i < count; ++i) {
      offsets[i + 1] += offsets[i] + columns.size() * kLongestFixedEncoding;
    }
    if (buffer.size() <= offsets[count]) buffer.resize(offsets[count] + 1);

    std::array<char*, kBlockRows> ends{};
    for (idx_t i = 0; i < count; ++i) ends[i] = &buffer[offsets[i]];
    for (const VectorReader& column : columns) EncodeColumn(column, first, {ends.data(), count});
    for (idx_t i = 0; i < count; ++i) {
      const char* begin = &buffer[offsets[i]];
      const XXH128_hash_t hash =
          XXH3_128bits_withSeed(begin, ends[i] - begin, seeds.At<uint64_t>(first + i));
      high[first + i] = hash.high64;
      low[first + i] = hash.low64;
    }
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
