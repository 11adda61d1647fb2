#include <algorithm>

#include "engine/functions/functions.h"
#include "engine/handle.h"
#include "engine/vector.h"
#include "iceberg/partition.h"

namespace freshet::engine {
namespace {

void SetAllTrue(duckdb_data_chunk input, duckdb_vector output) {
  std::fill_n(static_cast<bool*>(duckdb_vector_get_data(output)), duckdb_data_chunk_get_size(input),
              true);
}

void Emit(FunctionState& state, duckdb_data_chunk input, duckdb_vector output) {
  Ensure(state.consumer != nullptr, "emitted rows have a consumer");
  HandOver(input, *state.consumer);
  SetAllTrue(input, output);
}

void TakeNotes(FunctionState& state, duckdb_data_chunk input, duckdb_vector output) {
  const VectorReader category(input, 0), place(input, 1), text(input, 2);
  const std::scoped_lock lock(state.notes_mutex);
  for (idx_t row = 0, rows = duckdb_data_chunk_get_size(input); row < rows; ++row) {
    Ensure(!category.IsNull(row), "a note has a category");
    state.notes[category.At<int32_t>(row)].Add(place.IsNull(row) ? 0 : place.At<int64_t>(row),
                                               text.IsNull(row) ? "" : text.Text(row));
  }
  SetAllTrue(input, output);
}

// All integers and times hash as a long does, and all bytes as a binary does.
void Bucket(FunctionState& /*state*/, duckdb_data_chunk input, duckdb_vector output) {
  const VectorReader count(input, 0), values(input, 1);
  const iceberg::FieldType type{values.type() == DUCKDB_TYPE_DECIMAL ? iceberg::FieldKind::kDecimal
                                                                     : iceberg::FieldKind::kBinary};
  auto* buckets = static_cast<int32_t*>(duckdb_vector_get_data(output));
  Value value;
  for (idx_t row = 0, rows = duckdb_data_chunk_get_size(input); row < rows; ++row) {
    if (values.IsNull(row)) {
      SetNull(output, row);
      continue;
    }
    values.Read(row, value);
    buckets[row] = static_cast<int32_t>(std::get<int64_t>(
        iceberg::Apply({iceberg::TransformKind::kBucket, count.At<int32_t>(row)}, type, value)));
  }
}

}  // namespace

void HandOver(duckdb_data_chunk chunk, const ChunkConsumer& consume) {
  const idx_t rows = duckdb_data_chunk_get_size(chunk);
  std::vector<ColumnView> columns;
  columns.reserve(duckdb_data_chunk_get_column_count(chunk));
  for (idx_t i = 0; i < duckdb_data_chunk_get_column_count(chunk); ++i) {
    columns.emplace_back(duckdb_data_chunk_get_vector(chunk, i), rows);
  }
  consume(columns, rows);
}

void RegisterWriting(duckdb_connection connection, FunctionState& state) {
  Register(connection, state,
           {.name = "freshet_emit",
            .parameters = {},
            .result = MakeType(DUCKDB_TYPE_BOOLEAN).get(),
            .run = Emit,
            .takes_more_of_any_type = true,
            .has_effects = true,
            .takes_coded_vectors = true});
  Register(connection, state,
           {.name = "freshet_note",
            .parameters = {DUCKDB_TYPE_INTEGER, DUCKDB_TYPE_BIGINT, DUCKDB_TYPE_VARCHAR},
            .result = MakeType(DUCKDB_TYPE_BOOLEAN).get(),
            .run = TakeNotes,
            .has_effects = true});
  Register(connection, state,
           {.name = "freshet_bucket",
            .parameters = {DUCKDB_TYPE_INTEGER},
            .result = MakeType(DUCKDB_TYPE_INTEGER).get(),
            .run = Bucket,
            .takes_more_of_any_type = true});
}

}  // namespace freshet::engine
