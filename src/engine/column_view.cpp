#include "engine/column_view.h"

#include <algorithm>

#include "base/error.h"
#include "engine/coding.h"
#include "engine/handle.h"
#include "engine/vector.h"

namespace freshet::engine {
namespace {

size_t Width(duckdb_type stored) {
  switch (stored) {
    case DUCKDB_TYPE_BOOLEAN:
    case DUCKDB_TYPE_TINYINT:
      return 1;
    case DUCKDB_TYPE_SMALLINT:
      return 2;
    case DUCKDB_TYPE_INTEGER:
    case DUCKDB_TYPE_DATE:
    case DUCKDB_TYPE_FLOAT:
      return 4;
    case DUCKDB_TYPE_BIGINT:
    case DUCKDB_TYPE_TIMESTAMP:
    case DUCKDB_TYPE_DOUBLE:
      return 8;
    case DUCKDB_TYPE_HUGEINT:
      return 16;
    default:
      Ensure(stored == DUCKDB_TYPE_VARCHAR || stored == DUCKDB_TYPE_BLOB,
             "a viewed column has a SQL type");
      return 0;
  }
}

}  // namespace

ColumnView::ColumnView(void* vector, size_t rows)
    : ColumnView(CodingOf(static_cast<duckdb_vector>(vector), rows)) {}

ColumnView::ColumnView(const Coding& coding) : ColumnView(coding.values) {
  indices_ = coding.indices;
  dictionary_size_ = coding.size;
  dictionary_id_ = coding.id;
}

ColumnView::ColumnView(void* flat_vector) : vector_(flat_vector) {
  static_assert(sizeof(Text) == sizeof(duckdb_string_t) &&
                sizeof(Items) == sizeof(duckdb_list_entry));
  auto* own = static_cast<duckdb_vector>(flat_vector);
  data_ = static_cast<const char*>(duckdb_vector_get_data(own));
  validity_ = duckdb_vector_get_validity(own);
  const LogicalType type(duckdb_vector_get_column_type(own));
  const duckdb_type id = duckdb_get_type_id(type.get());
  const auto add_members = [&](duckdb_vector record, idx_t count) {
    for (idx_t i = 0; i < count; ++i) {
      members_.push_back(ColumnView(duckdb_struct_vector_get_child(record, i)));
    }
  };
  has_items_ = id == DUCKDB_TYPE_LIST || id == DUCKDB_TYPE_MAP;
  if (id == DUCKDB_TYPE_LIST) {
    members_.push_back(ColumnView(duckdb_list_vector_get_child(own)));
  } else if (id == DUCKDB_TYPE_MAP) {
    add_members(duckdb_list_vector_get_child(own), 2);
  } else if (id == DUCKDB_TYPE_STRUCT) {
    add_members(own, duckdb_struct_type_child_count(type.get()));
  } else {
    width_ = Width(id == DUCKDB_TYPE_DECIMAL ? duckdb_decimal_internal_type(type.get()) : id);
  }
}

Value ColumnView::Read(size_t row) const {
  Value value;
  VectorReader(static_cast<duckdb_vector>(vector_)).Read(PlaceOf(row), value);
  return value;
}

void ColumnView::AddSizes(std::span<int64_t> sizes) const {
  if (width_ != 0 || !members_.empty()) {
    for (size_t row = 0; row < sizes.size(); ++row) sizes[row] += static_cast<int64_t>(SizeOf(row));
    return;
  }
  // Without a branch, as NULLs may be anywhere. Their lengths can be read, but mean nothing.
  const auto* texts = reinterpret_cast<const Text*>(data_);
  for (size_t row = 0; row < sizes.size(); ++row) {
    const size_t place = PlaceOf(row);
    const int64_t has_value = validity_ == nullptr || IsValid(place) ? 1 : 0;
    sizes[row] += 1 + has_value * (int64_t{texts[place].length} + 3);
  }
}

size_t ColumnView::PlacesOfValues(std::span<const uint32_t> rows, uint32_t* places) const {
  if (indices_ == nullptr && validity_ == nullptr) {
    std::ranges::copy(rows, places);
    return rows.size();
  }
  const auto gather = [&](auto place_of, auto is_valid) {
    size_t count = 0;
    for (const uint32_t row : rows) {
      const uint32_t place = place_of(row);
      places[count] = place;
      count += is_valid(place);
    }
    return count;
  };
  const auto index = [indices = indices_](uint32_t row) { return indices[row]; };
  if (validity_ == nullptr) return gather(index, [](uint32_t) { return 1; });
  const auto bit = [bits = validity_](uint32_t place) {
    return bits[place / 64] >> place % 64 & 1;
  };
  return indices_ == nullptr ? gather(std::identity(), bit) : gather(index, bit);
}

size_t ColumnView::SizeOfNested(size_t row) const {
  constexpr size_t kBytesPerItem = 4;
  const Items items = has_items_ ? At<Items>(row) : Items{row, 1};
  size_t size = 0;
  for (const ColumnView& member : members_) {
    for (size_t i = 0; i < items.count; ++i) size += kBytesPerItem + member.SizeOf(items.first + i);
  }
  return size;
}

}  // namespace freshet::engine
