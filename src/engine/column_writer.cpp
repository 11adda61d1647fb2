#include "engine/column_writer.h"

#include <unicode/utf8.h>

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "engine/handle.h"
#include "engine/vector.h"

namespace freshet::engine {
namespace {

constexpr size_t kBytesPerItem = 16;

duckdb_vector Vector(void* vector) { return static_cast<duckdb_vector>(vector); }

bool IsUtf8(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return (c & 0x80) == 0; })) return true;
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  for (int64_t i = 0, length = std::ssize(text); i < length;) {
    UChar32 point = 0;
    U8_NEXT(bytes, i, length, point);  // NOLINT(bugprone-inc-dec-in-conditions): ICU's macro
    if (point < 0) return false;
  }
  return true;
}

Int128 GreatestDecimal(int precision) {
  Int128 greatest = 0;
  for (int digit = 0; digit < precision; ++digit) greatest = greatest * 10 + 9;
  return greatest;
}

}  // namespace

ColumnWriter::ColumnWriter(void* vector)
    : vector_(vector), data_(duckdb_vector_get_data(Vector(vector))) {
  const LogicalType type(duckdb_vector_get_column_type(Vector(vector)));
  const duckdb_type id = duckdb_get_type_id(type.get());
  const auto integer = [&](Storage storage, Int128 least, Int128 greatest) {
    storage_ = storage;
    least_ = least;
    greatest_ = greatest;
  };
  const auto add_members = [&](duckdb_vector record, idx_t count) {
    for (idx_t i = 0; i < count; ++i) {
      members_.emplace_back(duckdb_struct_vector_get_child(record, i));
    }
  };
  switch (id) {
    case DUCKDB_TYPE_BOOLEAN:
      integer(Storage::kInt8, 0, 1);
      break;
    case DUCKDB_TYPE_INTEGER:
    case DUCKDB_TYPE_DATE:
      integer(Storage::kInt32, INT32_MIN, INT32_MAX);
      break;
    case DUCKDB_TYPE_BIGINT:
    case DUCKDB_TYPE_TIMESTAMP:
      integer(Storage::kInt64, INT64_MIN, INT64_MAX);
      break;
    case DUCKDB_TYPE_DECIMAL: {
      const int width = duckdb_decimal_width(type.get());
      integer(width <= 4    ? Storage::kInt16
              : width <= 9  ? Storage::kInt32
              : width <= 18 ? Storage::kInt64
                            : Storage::kInt128,
              -GreatestDecimal(width), GreatestDecimal(width));
      break;
    }
    case DUCKDB_TYPE_FLOAT:
    case DUCKDB_TYPE_DOUBLE:
      storage_ = id == DUCKDB_TYPE_FLOAT ? Storage::kFloat : Storage::kDouble;
      break;
    case DUCKDB_TYPE_VARCHAR:
    case DUCKDB_TYPE_BLOB:
      storage_ = id == DUCKDB_TYPE_VARCHAR ? Storage::kText : Storage::kBlob;
      break;
    case DUCKDB_TYPE_LIST:
      storage_ = Storage::kItems;
      members_.emplace_back(duckdb_list_vector_get_child(Vector(vector)));
      break;
    case DUCKDB_TYPE_MAP:
      storage_ = Storage::kItems;
      add_members(duckdb_list_vector_get_child(Vector(vector)), 2);
      break;
    default:
      Ensure(id == DUCKDB_TYPE_STRUCT, "a written column has a type that Iceberg has");
      add_members(Vector(vector), duckdb_struct_type_child_count(type.get()));
  }
}

void ColumnWriter::SetNull(size_t row) {
  engine::SetNull(Vector(vector_), row);
  if (storage_ == Storage::kItems) StartItems(row);
  if (storage_ != Storage::kStruct) return;
  for (ColumnWriter& member : members_) member.SetNull(row);
}

void ColumnWriter::SetInteger(size_t row, Int128 number) {
  if (number < least_ || number > greatest_) {
    Fail(ErrorKind::kCorrupt, "it has a number that does not fit its column's type");
  }
  switch (storage_) {
    case Storage::kInt8:
      At<int8_t>(row) = static_cast<int8_t>(number);
      break;
    case Storage::kInt16:
      At<int16_t>(row) = static_cast<int16_t>(number);
      break;
    case Storage::kInt32:
      At<int32_t>(row) = static_cast<int32_t>(number);
      break;
    case Storage::kInt64:
      At<int64_t>(row) = static_cast<int64_t>(number);
      break;
    default:
      At<duckdb_hugeint>(row) = {static_cast<uint64_t>(number), static_cast<int64_t>(number >> 64)};
  }
}

void ColumnWriter::SetFloating(size_t row, double number) {
  if (storage_ == Storage::kFloat) {
    At<float>(row) = static_cast<float>(number);
  } else {
    At<double>(row) = number;
  }
}

void ColumnWriter::SetBytes(size_t row, std::string_view bytes) {
  if (storage_ == Storage::kText && !IsUtf8(bytes)) {
    Fail(ErrorKind::kCorrupt, "it has a string that is not valid UTF-8");
  }
  auto& inlined = At<duckdb_string_t>(row).value.inlined;
  if (bytes.size() <= sizeof inlined.inlined) {
    inlined = {.length = static_cast<uint32_t>(bytes.size()), .inlined = {}};
    bytes.copy(inlined.inlined, bytes.size());
    return;
  }
  duckdb_vector_assign_string_element_len(Vector(vector_), row, bytes.data(), bytes.size());
  bytes_ += bytes.size();
}

void ColumnWriter::Set(size_t row, const Value& value) {
  std::visit(
      [&]<typename Held>(const Held& held) {
        if constexpr (std::is_same_v<Held, std::monostate>) {
          SetNull(row);
        } else if constexpr (std::is_same_v<Held, std::string>) {
          SetBytes(row, held);
        } else if constexpr (std::is_same_v<Held, double>) {
          SetFloating(row, held);
        } else {
          SetInteger(row, held);
        }
      },
      value);
}

void ColumnWriter::StartItems(size_t row) { At<duckdb_list_entry>(row) = {items_, 0}; }

size_t ColumnWriter::AddItems(size_t row, size_t count) {
  const size_t first = items_;
  items_ += count;
  if (items_ > reserved_items_) {
    reserved_items_ = std::bit_ceil(items_);
    if (duckdb_list_vector_reserve(Vector(vector_), reserved_items_) != DuckDBSuccess) {
      Fail(ErrorKind::kOutOfMemory, "Out of memory: a column has {} items in a few rows", items_);
    }
    for (ColumnWriter& member : members_) member.FindData();
  }
  duckdb_list_vector_set_size(Vector(vector_), items_);
  At<duckdb_list_entry>(row).length += count;
  return first;
}

size_t ColumnWriter::bytes() const {
  size_t total = bytes_ + items_ * kBytesPerItem;
  for (const ColumnWriter& member : members_) total += member.bytes();
  return total;
}

void ColumnWriter::FindData() {
  data_ = duckdb_vector_get_data(Vector(vector_));
  if (storage_ != Storage::kStruct) return;
  for (ColumnWriter& member : members_) member.FindData();
}

}  // namespace freshet::engine
