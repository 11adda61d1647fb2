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

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <memory>
#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/calendar.h"
#include "engine/coding.h"
#include "engine/functions/fingerprint_hash.h"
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
// A block in which a row has more text than this may be encoded row by row instead.
constexpr size_t kTextRoom = 1024 + 64;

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

// Two pieces that overlap, for a size from that of one to that of both.
template <size_t kPiece>
void CopyEnds(char* to, const char* from, size_t size) {
  std::memcpy(to, from, kPiece);
  std::memcpy(to + size - kPiece, from + size - kPiece, kPiece);
}

// REQUIRES: it is longer than kInlineText.
void PutLongText(char*& end, const duckdb_string_t& text) {
  const uint32_t size = text.value.pointer.length;
  const char* const bytes = text.value.pointer.ptr;
  Put(end, Tag::kBytes, size);
  if (size <= 16) {
    CopyEnds<8>(end, bytes, size);
  } else if (size <= 32) {
    CopyEnds<16>(end, bytes, size);
  } else {
    std::memcpy(end, bytes, size);
  }
  end += size;
}

// These write the whole value even for NULL, and then step over only its tag. That is faster than a
// branch where NULLs come at random.
void PutOrNull(char*& end, bool is_null, Tag tag, const auto& value, size_t size) {
  const size_t keep = static_cast<size_t>(is_null) - 1;
  *end = static_cast<char>(static_cast<size_t>(tag) & keep);
  std::memcpy(end + 1, &value, sizeof value);
  end += 1 + (size & keep);
}

void PutOrNull(char*& end, bool is_null, Tag tag, int64_t number) {
  PutOrNull(end, is_null, tag, number, sizeof number);
}

bool IsText(const VectorReader& column) {
  return column.type() == DUCKDB_TYPE_VARCHAR || column.type() == DUCKDB_TYPE_BLOB;
}

// The encodings of some rows, while they are made.
struct Encodings {
  std::span<char*> ends;
  // Long text must end by `limit + i * stride`. Anything else always has room.
  const char* limit;
  size_t stride;
};

// Appends the value at `places[i]` to each encoding. Gives false if a text has no room. The
// arguments are copies, as otherwise each byte written would make the compiler load them again.
bool EncodeColumn(const VectorReader column, const uint32_t* places, const Encodings out) {
  const auto each = [&](auto put) {
    for (size_t i = 0; i < out.ends.size(); ++i) {
      char* end = out.ends[i];
      put(end, places[i], column.IsNull(places[i]), i);
      out.ends[i] = end;
    }
  };
  const auto each_number = [&](Tag tag, auto number) {
    each([&](char*& end, idx_t at, bool is_null, size_t) {
      PutOrNull(end, is_null, tag, number(at));
    });
  };
  const auto each_value = [&](auto put) {
    each([&](char*& end, idx_t at, bool is_null, size_t) {
      is_null ? Put(end, Tag::kNull) : put(end, at);
    });
  };
  bool has_room = true;
  switch (column.type()) {
    case DUCKDB_TYPE_VARCHAR:
    case DUCKDB_TYPE_BLOB:
      each([&](char*& end, idx_t at, bool is_null, size_t i) {
        const auto& text = column.At<duckdb_string_t>(at);
        const uint32_t size = text.value.inlined.length & (static_cast<uint32_t>(is_null) - 1);
        // Short text lies after its length in DuckDB's string header, just as it is encoded.
        if (size <= kInlineText)
          return PutOrNull(end, is_null, Tag::kBytes, text, sizeof size + size);
        if (std::cmp_greater(size, out.limit + i * out.stride - end)) {
          has_room = false;
        } else {
          PutLongText(end, text);
        }
      });
      break;
    case DUCKDB_TYPE_INTEGER:
      each_number(Tag::kWhole, [&](idx_t at) { return column.At<int32_t>(at); });
      break;
    case DUCKDB_TYPE_BIGINT:
      each_number(Tag::kWhole, [&](idx_t at) { return column.At<int64_t>(at); });
      break;
    case DUCKDB_TYPE_DATE:
      each_number(Tag::kTime, [&](idx_t at) {
        return static_cast<int64_t>(Int128{column.At<int32_t>(at)} * kMicrosPerDay);
      });
      break;
    case DUCKDB_TYPE_TIMESTAMP:
      each_number(Tag::kTime, [&](idx_t at) { return column.At<int64_t>(at); });
      break;
    case DUCKDB_TYPE_FLOAT:
      each_value([&](char*& end, idx_t at) { PutFloating(end, column.At<float>(at)); });
      break;
    case DUCKDB_TYPE_DOUBLE:
      each_value([&](char*& end, idx_t at) { PutFloating(end, column.At<double>(at)); });
      break;
    default:
      each_value([&](char*& end, idx_t at) { PutExact(end, column.Integer(at), column.scale()); });
  }
  return has_room;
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
      const auto place = static_cast<uint32_t>(row);
      EncodeColumn(column_, &place, {{&end, 1}, out.data() + out.size(), 0});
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

// The values of a key in one chunk. A column stays as DuckDB has it, so nothing is copied out of a
// dictionary but into the encoding.
class KeyColumns {
 public:
  KeyColumns(duckdb_data_chunk input, idx_t first_column)
      : in_order_(duckdb_data_chunk_get_size(input)) {
    std::ranges::iota(in_order_, 0U);
    for (idx_t i = first_column; i < duckdb_data_chunk_get_column_count(input); ++i) {
      const Coding coding = CodingOf(duckdb_data_chunk_get_vector(input, i), in_order_.size());
      columns_.emplace_back(ValueEncoder(coding.values),
                            coding.indices ? coding.indices : in_order_.data());
      is_nested_ |= columns_.back().encoder.IsNested();
    }
    fixed_room_ = columns_.size() * kLongestFixedEncoding;
    stride_ = 2 * fixed_room_ + kTextRoom;
    block_ = std::make_unique_for_overwrite<char[]>(stride_ * kBlockRows);
  }

  // Gives one encoding for each row from `first` on, or false if that takes EncodeRow. They are
  // valid until the next call.
  bool EncodeBlock(idx_t first, std::span<std::string_view> encodings) {
    if (is_nested_) return false;
    std::array<char*, kBlockRows> ends{};
    for (size_t i = 0; i < encodings.size(); ++i) ends[i] = &block_[i * stride_];
    const Encodings out{{ends.data(), encodings.size()}, &block_[fixed_room_ + kTextRoom], stride_};
    for (const auto& [encoder, places] : columns_) {
      if (!EncodeColumn(encoder.column(), places + first, out)) return false;
    }
    for (size_t i = 0; i < encodings.size(); ++i) encodings[i] = {&block_[i * stride_], ends[i]};
    return true;
  }

  std::string_view EncodeRow(idx_t row) {
    row_.clear();
    for (const auto& [encoder, places] : columns_) encoder.Append(places[row], row_);
    return row_;
  }

 private:
  struct Column {
    ValueEncoder encoder;
    const uint32_t* places;  // Of each row's value.
  };

  std::vector<uint32_t> in_order_;
  std::vector<Column> columns_;
  bool is_nested_ = false;
  size_t fixed_room_ = 0, stride_ = 0;
  std::unique_ptr<char[]> block_;
  std::string row_;
};

uint64_t SeedOf(duckdb_data_chunk input) {
  const Coding seeds =
      CodingOf(duckdb_data_chunk_get_vector(input, 0), duckdb_data_chunk_get_size(input));
  return VectorReader(seeds.values).At<uint64_t>(seeds.indices ? seeds.indices[0] : 0);
}

void Fingerprint(FunctionState& /*state*/, duckdb_data_chunk input, duckdb_vector output) {
  const idx_t rows = duckdb_data_chunk_get_size(input);
  if (rows == 0) return;
  const auto half = [&](idx_t index) {
    return static_cast<uint64_t*>(
        duckdb_vector_get_data(duckdb_struct_vector_get_child(output, index)));
  };
  uint64_t* const high = half(0);
  uint64_t* const low = half(1);
  const FingerprintHash hash(SeedOf(input));
  KeyColumns key(input, 1);
  std::array<std::string_view, kBlockRows> block;
  for (idx_t first = 0; first < rows; first += kBlockRows) {
    const std::span encodings(block.data(), std::min(kBlockRows, rows - first));
    if (key.EncodeBlock(first, encodings)) {
      hash.Hash(encodings, high + first, low + first);
      continue;
    }
    for (idx_t row = first; row < first + encodings.size(); ++row) {
      hash.Hash(std::array{key.EncodeRow(row)}, high + row, low + row);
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
            .takes_more_of_any_type = true,
            .takes_coded_vectors = true});
}

}  // namespace freshet::engine
