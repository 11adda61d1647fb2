// The SQL functions of lookup_source.h.

#include "engine/functions/functions.h"
#include "engine/handle.h"
#include "engine/lookup_source.h"
#include "engine/vector.h"

namespace freshet::engine {
namespace {

const LookupSource& AskedSource(const FunctionState& state, duckdb_data_chunk input) {
  const auto number = static_cast<size_t>(VectorReader(input, 0).At<int32_t>(0));
  const RowSource* source = number < state.sources.size() ? state.sources[number].get() : nullptr;
  const auto* lookup = dynamic_cast<const LookupSource*>(source);
  Ensure(lookup != nullptr, "a source that is asked by key can answer");
  return *lookup;
}

std::span<const int64_t> AskedKeys(duckdb_data_chunk input, idx_t column) {
  return {&VectorReader(input, column).At<int64_t>(0), duckdb_data_chunk_get_size(input)};
}

void HoldsKeys(FunctionState& state, duckdb_data_chunk input, duckdb_vector output) {
  if (duckdb_data_chunk_get_size(input) == 0) return;
  AskedSource(state, input)
      .Holds(AskedKeys(input, 1), static_cast<bool*>(duckdb_vector_get_data(output)));
}

void FieldOfKeys(FunctionState& state, duckdb_data_chunk input, duckdb_vector output) {
  if (duckdb_data_chunk_get_size(input) == 0) return;
  AskedSource(state, input)
      .ReadField(VectorReader(input, 1).At<int32_t>(0), AskedKeys(input, 2),
                 static_cast<int64_t*>(duckdb_vector_get_data(output)));
}

}  // namespace

void RegisterLookups(duckdb_connection connection, FunctionState& state) {
  Register(connection, state,
           {.name = "freshet_holds",
            .parameters = {DUCKDB_TYPE_INTEGER, DUCKDB_TYPE_BIGINT},
            .result = MakeType(DUCKDB_TYPE_BOOLEAN).get(),
            .run = HoldsKeys});
  Register(connection, state,
           {.name = "freshet_field",
            .parameters = {DUCKDB_TYPE_INTEGER, DUCKDB_TYPE_INTEGER, DUCKDB_TYPE_BIGINT},
            .result = MakeType(DUCKDB_TYPE_BIGINT).get(),
            .run = FieldOfKeys});
}

}  // namespace freshet::engine
