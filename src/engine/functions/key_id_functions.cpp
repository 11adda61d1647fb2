#include <algorithm>
#include <string>

#include "engine/functions/functions.h"
#include "engine/handle.h"
#include "engine/key_ids.h"
#include "engine/vector.h"

namespace freshet::engine {
namespace {

// The keys that the last columns of a chunk make, of the rows in which no column is NULL.
class ChunkKeys {
 public:
  ChunkKeys(duckdb_data_chunk input, size_t first_column) {
    std::vector<ColumnView> columns;
    columns.reserve(duckdb_data_chunk_get_column_count(input));
    for (idx_t i = 0; i < duckdb_data_chunk_get_column_count(input); ++i)
      columns.emplace_back(duckdb_data_chunk_get_vector(input, i),
                           duckdb_data_chunk_get_size(input));
    for (size_t row = 0, count = duckdb_data_chunk_get_size(input); row < count; ++row) {
      const auto is_null = [row](const ColumnView& column) { return column.IsNull(row); };
      if (std::ranges::none_of(columns, is_null)) rows.push_back(row);
    }
    const auto parts = std::span(columns).subspan(first_column);
    keys.reserve(rows.size());
    if (parts.size() > 1) joined_.reserve(rows.size());
    for (const size_t row : rows)
      keys.push_back(parts.size() > 1 ? Joined(parts, row) : parts.front().Bytes(row));
  }

  std::vector<size_t> rows;
  std::vector<std::string_view> keys;

 private:
  std::string_view Joined(std::span<const ColumnView> parts, size_t row) {
    std::string& key = joined_.emplace_back();
    for (const ColumnView& part : parts) {
      const std::string_view bytes = part.Bytes(row);
      const auto length = static_cast<uint32_t>(bytes.size());
      if (part.width() == 0) key.append(reinterpret_cast<const char*>(&length), sizeof length);
      key += bytes;
    }
    return key;
  }

  std::vector<std::string> joined_;  // It never moves them.
};

std::shared_ptr<KeyIds> KeyIdsNamedBy(duckdb_data_chunk input) {
  return KeyIds::WithHandle(VectorReader(input, 0).At<int64_t>(0));
}

void AddKeyIds(FunctionState& /*state*/, duckdb_data_chunk input, duckdb_vector output) {
  const idx_t count = duckdb_data_chunk_get_size(input);
  if (count == 0) return;
  const ChunkKeys chunk(input, 2);
  const VectorReader given(input, 1);
  std::vector<int64_t> ids(chunk.rows.size());
  std::ranges::transform(chunk.rows, ids.begin(),
                         [&](size_t row) { return given.At<int64_t>(row); });
  KeyIdsNamedBy(input)->Add(chunk.keys, ids);
  std::fill_n(static_cast<bool*>(duckdb_vector_get_data(output)), count, true);
}

void FindKeyIds(FunctionState& /*state*/, duckdb_data_chunk input, duckdb_vector output) {
  const idx_t count = duckdb_data_chunk_get_size(input);
  if (count == 0) return;
  const ChunkKeys chunk(input, 1);
  std::vector<std::optional<int64_t>> ids(chunk.keys.size());
  KeyIdsNamedBy(input)->Find(chunk.keys, ids);
  auto* result = static_cast<int64_t*>(duckdb_vector_get_data(output));
  for (size_t row = 0, next = 0; row < count; ++row) {
    const bool has_key = next < ids.size() && chunk.rows[next] == row;
    if (const std::optional<int64_t> id = has_key ? ids[next++] : std::nullopt) {
      result[row] = *id;
    } else {
      SetNull(output, row);
    }
  }
}

}  // namespace

void RegisterKeyIds(duckdb_connection connection, FunctionState& state) {
  Register(connection, state,
           {.name = "freshet_add_key_id",
            .parameters = {DUCKDB_TYPE_BIGINT, DUCKDB_TYPE_BIGINT},
            .result = MakeType(DUCKDB_TYPE_BOOLEAN).get(),
            .run = AddKeyIds,
            .takes_more_of_any_type = true,
            .has_effects = true});
  Register(connection, state,
           {.name = "freshet_key_id",
            .parameters = {DUCKDB_TYPE_BIGINT},
            .result = MakeType(DUCKDB_TYPE_BIGINT).get(),
            .run = FindKeyIds,
            .takes_more_of_any_type = true});
}

}  // namespace freshet::engine
